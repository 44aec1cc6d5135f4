"""SPIR-V's branches, returns and calls, and the dialect's selections and loops."""

from dataclasses import replace

from ukernel.dialects.common import control
from ukernel.dialects.common.control_forms import Branch, Call, Handover, Switch
from ukernel.dialects.spirv.spellings import BOOLEANS, ONE_INTEGER, define, spelled
from ukernel.ir.nodes import Op
from ukernel.ir.queries import edges_into, function_of
from ukernel.ir.rules import numbers_of, require, require_counts, require_types, types_of
from ukernel.ir.traits import CALLING, NEVER, OPAQUE, Traits
from ukernel.ir.types import I1, IntegerType
from ukernel.semantics.flow import Flow, SymbolicValue, on_values
from ukernel.syntax.mlir.directives import Attribute, Body, Directive, Output, Successor
from ukernel.syntax.mlir.draft import Draft
from ukernel.syntax.mlir.format import Format
from ukernel.syntax.mlir.lexer import read_int64
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.spirv.form import InstructionDraft, InstructionForm, Names, Scope, read_edge
from ukernel.syntax.spirv.instructions import Operands

# Branches


class _Weights(Directive):
    """`[1, 9]`: how likely each successor is. That is only a hint, so it is not kept."""

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens = reader.tokens
        if tokens.at("[") and len(tokens.bracketed("[", lambda: read_int64(tokens))) != 2:
            raise draft.invalid("takes two weights or none.")


class _WeightedBranch(InstructionForm):
    """`%c %yes %no 1 9`"""

    def read(self, scope: Scope, text: Operands, draft: InstructionDraft) -> None:
        super().read(scope, text, draft)
        for _ in range(2 if text else 0):
            text.number()


class _SwitchInstruction(InstructionForm):
    """`%x %default 1 %one 2 %two`"""

    def read(self, scope: Scope, text: Operands, draft: InstructionDraft) -> None:
        draft.operands, cases = [scope.value(text.id())], []
        if not isinstance(type := draft.operands[0].type, IntegerType):
            raise text.instruction.invalid(f"works on integers, not {type}.")
        draft.edges = [read_edge(scope, text)]
        while text:
            cases.append(text.number(type))
            draft.edges.append(read_edge(scope, text))
        draft.attributes["cases"] = tuple(cases)

    def show(self, names: Names, op: Op) -> list[str]:
        number, default, *labels = super().show(names, op)
        cases = numbers_of(op, "cases")
        return [number, default, *(f"{c} {label}" for c, label in zip(cases, labels, strict=True))]


define(
    "Branch", control.goto, OPAQUE, Branch(), InstructionForm(values=0, labels=1, has_result=False)
)
define(
    "BranchConditional",
    control.branch,
    OPAQUE,
    Format(
        "condition ->",
        "$condition $weights `,` $yes `,` $no",
        condition=I1,
        weights=_Weights(),
        yes=Successor(),
        no=Successor(),
    ),
    _WeightedBranch(values=1, labels=2, has_result=False),
    takes=BOOLEANS,
)
define(
    "Switch",
    control.switch,
    OPAQUE,
    Switch(cases_attribute="literals"),
    _SwitchInstruction(has_result=False),
    takes=ONE_INTEGER,
)

# Returns and calls


def _return(op: Op) -> None:
    require_counts(op, None, 0)
    function = function_of(op)
    require_types(op.operands, function.result_types, op, f"{function} returns")


# Unlike the returns of other dialects, it may stand inside an op.
_RETURN = replace(control.give_back, type_rule=_return)
_NOTHING = Format("->", "attr-dict"), InstructionForm(values=0, has_result=False)
_ONE_VALUE = (
    Format("value ->", "$value attr-dict `:` type($value)"),
    InstructionForm(values=1, has_result=False),
)
define("Return", _RETURN, OPAQUE, *_NOTHING, only=lambda types, _: not types)
define("ReturnValue", _RETURN, OPAQUE, *_ONE_VALUE)
define("Unreachable", control.unreachable, OPAQUE, *_NOTHING)


class _CallInstruction(InstructionForm):
    """`%f %a %b`"""

    def read(self, scope: Scope, text: Operands, draft: InstructionDraft) -> None:
        draft.attributes["callee"] = scope.callee(text.id("a function, such as %f"))
        super().read(scope, text, draft)

    def show(self, names: Names, op: Op) -> list[str]:
        return [names.function_id(str(op.attributes["callee"])), *super().show(names, op)]


define(
    "FunctionCall",
    control.call,
    CALLING,
    Call(),
    _CallInstruction(may_be_void=True),
    specimens=[
        """
        spirv.func @g() "None"
        func.func @f() {
          spirv.FunctionCall @g() : () -> ()
          return
        }"""
    ],
)

# Selections and loops. Each is a control-flow graph inside an op.


class _Control(Attribute):
    """`None`, or words with bars between them. Only `hints` are known to change nothing."""

    def __init__(self, mlir_name: str, *hints: str) -> None:
        super().__init__(mlir_name)
        self.hints = hints

    def parse(self, reader: Reader, draft: Draft) -> str:
        tokens, words = reader.tokens, list[str]()
        while not words or tokens.accept("|"):
            word = tokens.expect_kind("word", "a control, such as None")
            if word.text != "None" and word.text not in self.hints:
                raise word.not_modeled(f"the control {word.text} is not modeled.")
            words.append(word.text)
        return "|".join(words)

    def parse_entry(self, reader: Reader, draft: Draft) -> str:
        reader.tokens.expect(f"#spirv.{self.mlir_name}")
        reader.tokens.expect("<")
        words = self.parse(reader, draft)
        reader.tokens.expect(">")
        return words

    def is_present(self, out: Output) -> bool:
        return out.op.attributes.get(self.name, "None") != "None"


def _construct_format(control: _Control) -> Format:
    text = "(`control` `(` $control^ `)`)? (`->` type($results)^)? $body"
    return Format("-> results*", text, control=control, body=Body())


def _require_construct(op: Op, *roles: str) -> None:
    require_counts(op, 0, None, regions=1)
    blocks = op.regions[0].blocks
    if not blocks:
        return require(not op.results, op, f"an empty {op.spelling} has no results.")
    require(len(blocks) >= len(roles), op, f"{op.spelling} needs these blocks: {', '.join(roles)}.")
    require(not blocks[0].arguments, op, f"the first block of {op.spelling} takes no arguments.")
    last, *others = blocks[-1].ops
    message = f"the last block of {op.spelling} must hold only spirv.mlir.merge."
    require(last.name == "merge" and not others, last, message)
    return require_types(last.operands, types_of(op.results), last, f"{op.spelling} expects")


# Control may leave a selection or a loop by a return, so nothing after it is certain to run.
@spelled(
    "mlir.selection",
    Traits(ends=NEVER),
    _construct_format(_Control("selection_control", "Flatten", "DontFlatten")),
    None,
    specimens=["spirv.mlir.selection { spirv.Branch ^end ^end: spirv.mlir.merge }"],
)
@on_values("selection", lambda op: _require_construct(op, "header", "merge"))
def selection(flow: Flow, *, control: str = "None") -> list[SymbolicValue]:
    """Run the blocks inside, from the first until control comes to the last."""
    return flow.run_blocks(flow.op.regions[0])


def _loop(op: Op) -> None:
    _require_construct(op, "entry", "header", "continue", "merge")
    if op.regions[0].blocks:
        entry, header, *_, latch, _ = op.regions[0].blocks
        message = f"the first block of {op.spelling} must only branch to the second."
        require([each.name for each in entry.ops] == ["br"], entry.ops[0], message)
        message = f"the first block of {op.spelling} and the last but one, and no other, must "
        arrivals = {origin for origin, _ in edges_into(header)} - {header}
        require(arrivals == {entry, latch}, op, message + "branch to the second.")


@spelled(
    "mlir.loop",
    Traits(ends=NEVER, is_loop=True),
    _construct_format(_Control("loop_control", "Unroll", "DontUnroll")),
    None,
    specimens=[
        """
        spirv.mlir.loop {
          spirv.Branch ^head
          ^head: spirv.BranchConditional %c, ^next, ^end
          ^next: spirv.Branch ^head
          ^end: spirv.mlir.merge
        }"""
    ],
)
@on_values("loop", _loop)
def loop(flow: Flow, *, control: str = "None") -> list[SymbolicValue]:
    """Run the blocks inside, from the first until control comes to the last. The second is the
    loop's header, and the last but one goes back to it."""
    return flow.run_blocks(flow.op.regions[0])


def _merge(op: Op) -> None:
    require_counts(op, None, 0)
    owner = op.parent
    is_last = (
        isinstance(owner, Op)
        and owner.name in ("selection", "loop")
        and op.block is owner.regions[0].blocks[-1]
    )
    require(is_last, op, f"{op.spelling} can only end the last block of a selection or a loop.")


@spelled("mlir.merge", OPAQUE, Handover(), None)
@on_values("merge", _merge, ends_block=True)
def merge(flow: Flow, *values: SymbolicValue) -> None:
    """Leave a selection or a loop, and hand values to it."""
