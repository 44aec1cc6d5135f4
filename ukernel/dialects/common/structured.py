"""What the ops with regions share, in several of MLIR's dialects."""

import re
from collections.abc import Sequence

from ukernel.ir.nodes import Op, Region, Value
from ukernel.ir.registry import TypeRule, dialect_of
from ukernel.ir.rules import require, require_types, show_types, types_of
from ukernel.ir.traits import Effects, Traits
from ukernel.ir.types import Type
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.scopes import Use
from ukernel.syntax.tokens import Token


def require_region(
    op: Op, region: Region, takes: Sequence[Type], gives: Sequence[Type], ends_in: str = "yield"
) -> None:
    require(len(region.blocks) == 1, op, f"each region of {op.spelling} must have one block.")
    require_types(region.entry.arguments, takes, op, f"a region of {op.spelling} must take")
    last = region.entry.ops[-1]
    spelling = ends_in if "." in ends_in else f"scf.{ends_in}"
    # The error stands where MLIR puts it, which is mostly at the op that holds the region.
    blamed = last if dialect_of(last.definition).name in ("linalg", "func") else op
    ending = f"its {last.spelling}" + (f" on line {last.position.line}" if last.position else "")
    require(last.name == ends_in, blamed, f"{op.spelling} needs {spelling} in place of {ending}.")
    wanted, given = show_types(gives), show_types(types_of(last.operands))
    message = f"{op.spelling} expects {wanted}, but {ending} gives {given}."
    require(types_of(last.operands) == list(gives), blamed, message)


def ends_region_of(*owners: str) -> TypeRule:
    def rule(op: Op) -> None:
        message = f"{op.spelling} can only end the region of a {' or a '.join(owners)}."
        message = re.sub(r"\ba (?=affine|scf)", "an ", message)
        require(isinstance(op.parent, Op) and op.parent.name in owners, op, message)

    return rule


def read_assignments(reader: Reader) -> tuple[list[Token], list[Use]]:
    """`(%x = %a, %y = %b)`: the names of a loop's variables, and their first values."""
    names, uses = [], []
    reader.tokens.expect("(")
    for _ in reader.tokens.until(")"):
        names.append(reader.new_name())
        reader.tokens.expect("=")
        uses.append(reader.use())
    return names, uses


def show_assignments(printer: Printer, names: Sequence[Value], values: Sequence[Value]) -> str:
    pairs = zip(map(printer.value, names), map(printer.value, values), strict=True)
    return f"({', '.join(f'{name} = {value}' for name, value in pairs)})"


# A branch is UB on poison, so it may not be speculated.
BRANCHING = Traits(Effects.NESTED, is_branch=True)
