"""What the ops with regions share, in several of MLIR's dialects."""

from collections.abc import Sequence

from ukernel.ir.nodes import Op, Region
from ukernel.ir.registry import TypeRule, dialect_of
from ukernel.ir.rules import require, require_types, show_types, types_of
from ukernel.ir.traits import Effects, Traits
from ukernel.ir.types import Type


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
        require(isinstance(op.parent, Op) and op.parent.name in owners, op, message)

    return rule


# A branch is UB on poison, so it may not be speculated.
BRANCHING = Traits(Effects.NESTED, is_branch=True)
