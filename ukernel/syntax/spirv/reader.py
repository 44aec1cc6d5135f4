"""Reads the functions of a module. Each instruction's form reads its operands.

A phi becomes an argument of its block. A constant or an undef from outside the functions becomes
an op at the start of each function that uses it.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from ukernel.ir.errors import NotModeled
from ukernel.ir.nodes import Block, Constant, Edge, Function, Module, Op, Region, Value
from ukernel.ir.queries import arrivals_in
from ukernel.ir.registry import Language, definitions
from ukernel.ir.rules import show_types, types_of
from ukernel.ir.types import IntegerType
from ukernel.syntax import harmless, spirv_functions
from ukernel.syntax.spirv.declarations import Declarations
from ukernel.syntax.spirv.form import DECORATIONS, InstructionDraft, InstructionForm
from ukernel.syntax.spirv.instructions import Instruction, Operands, split
from ukernel.syntax.tokens import Token

_DEBUG_INFO = ("OpLine", "OpNoLine", "OpNop")
_NO_VALUES = ("OpLabel", "OpString", "OpFunction", "OpExtInstImport")
_MERGES = {
    "OpSelectionMerge": (1, harmless.SELECTION_CONTROLS.patterns),
    "OpLoopMerge": (2, harmless.LOOP_CONTROLS.patterns),
}


def read(text: str) -> Module:
    """Read SPIR-V assembly. Types and dominance are left to the verifier."""
    instructions = split(text)
    declarations, module = Declarations(instructions), Module(Language.SPIRV)
    bodies = list(_functions_in(iter(instructions), declarations))
    names: dict[str, str] = {}
    for body in bodies:
        name = _name_of(body, declarations)
        while name in module.functions:
            name += f"_{body[0].id.text[1:]}"
        names[body[0].id.text] = name
        module.add(Function(name, position=body[0].position, is_anonymous=name.isdigit()))
    defined = {body[0].id.text for body in bodies if _has_blocks(body)}
    offered = declarations.entry_points | {name: id for id, name in declarations.link_names.items()}
    module.exports = {name: names[id] for name, id in offered.items() if id in defined}
    module.exported_variables = tuple(
        declarations.link_names[id]
        for instruction in instructions
        if instruction.name == "OpDecorate" and instruction.operands[-1].text == "Export"
        if (id := instruction.operands[0].text) in declarations.link_names and id not in names
    )
    inside = {instruction for body in bodies for instruction in body}
    for body, function in zip(bodies, module.functions.values(), strict=True):
        try:
            FunctionReader(function, body, declarations, names, inside).read()
            spirv_functions.require_harmless_controls(function)
        except NotModeled as reason:
            function.not_modeled, function.body = reason, Region(owner=function)
            function.is_kept_as_text = not _has_blocks(body)
    return module


def _functions_in(
    instructions: Iterator[Instruction], declarations: Declarations
) -> Iterator[list[Instruction]]:
    """The instructions of each function, but for its OpFunctionEnd."""
    for first in instructions:
        if first.name != "OpFunction":
            if first.name in ("OpLabel", "OpFunctionParameter", "OpFunctionEnd", "OpReturn"):
                raise first.invalid("can only stand in a function.")
            declarations.note(first)
            continue
        body = [first]
        while (last := next(instructions, first)).name not in ("OpFunctionEnd", "OpFunction"):
            body += [] if last.name in _DEBUG_INFO else [last]
        if last.name == "OpFunction":
            raise first.invalid("lacks its OpFunctionEnd.")
        last.require_no_result()
        Operands(last).finish()
        yield body


def _has_blocks(body: Sequence[Instruction]) -> bool:
    return any(instruction.name == "OpLabel" for instruction in body)


def _name_of(body: Sequence[Instruction], declarations: Declarations) -> str:
    """A declaration goes by its name for the linker, since that says which function it is."""
    id = body[0].id.text
    given, linked = declarations.names.get(id), declarations.link_names.get(id)
    return (given or linked if _has_blocks(body) else linked or given) or id[1:]


class FunctionReader:
    def __init__(
        self,
        function: Function,
        body: Sequence[Instruction],
        declarations: Declarations,
        function_names: dict[str, str],
        inside_functions: set[Instruction],
    ) -> None:
        self.function, self.declarations = function, declarations
        self._body, self._own = body, set(body)
        self._function_names = function_names
        self._inside_functions = inside_functions
        self._values: dict[str, Value] = {}
        self._blocks: dict[str, Block] = {}
        self._from_outside: list[Op] = []
        self._phis: list[tuple[Block, Operands]] = []

    def read(self) -> None:
        header, *rest = self._body
        declared = list(takewhile(lambda each: each.name == "OpFunctionParameter", rest))
        parameters = self._read_header(header, declared)
        if not (rest := rest[len(declared) :]):
            return
        if rest[0].name != "OpLabel":
            raise rest[0].invalid("must stand in a block, which begins with an OpLabel.")
        for label in (instruction for instruction in rest if instruction.name == "OpLabel"):
            Operands(label).finish()
            block = self.function.body.append(Block(label.id.text[1:], label.id.position))
            self._blocks[label.id.text] = block
        block = entry = self.function.body.entry
        for parameter in parameters:
            entry.add_argument(parameter)
        for instruction in rest:
            if instruction.name == "OpLabel":
                block = self._blocks[instruction.id.text]
            else:
                self._read_instruction(instruction, block)
        arrivals = arrivals_in(self.function.body)
        for block, text in self._phis:
            self._connect_phi(arrivals[block], text)
        self._from_outside.sort(key=lambda op: op.position or ())
        for at, op in enumerate(self._from_outside):
            entry.insert(at, op)

    def _read_header(self, header: Instruction, parameters: Sequence[Instruction]) -> list[Value]:
        function, declarations, text = self.function, self.declarations, Operands(header)
        results = declarations.result_types(text.id("a type"))
        spirv_functions.set_controls(function, text.controls(*spirv_functions.FUNCTION_CONTROLS))
        signature = declarations.signature(text.id("the type of the function"))
        text.finish()
        declarations.decorations(header.id)
        arguments = []
        for parameter in parameters:
            (text := Operands(parameter)).id("a type")
            text.finish()
            declarations.decorations(parameter.id)
            arguments.append(self.value(parameter.id))
        function.argument_types, function.result_types = signature
        if (types_of(arguments), results) != signature:
            wanted = f"takes {show_types(signature[0])} and returns {show_types(signature[1])}"
            raise header.invalid(f"does not match its type, which {wanted}.")
        return arguments

    def _read_instruction(self, instruction: Instruction, block: Block) -> None:
        text = Operands(instruction)
        if instruction.name == "OpPhi":
            if block.ops or block is self.function.body.entry:
                raise instruction.invalid("must come first in a block other than the entry.")
            self.declarations.decorations(instruction.id)
            block.add_argument(self.value(instruction.id))
            self._phis.append((block, text))
        elif instruction.name in _MERGES:
            # A merge says where lanes reconverge. That does not change what one lane computes.
            labels, hints = _MERGES[instruction.name]
            for _ in range(labels):
                self.block(text.id("a label, such as %merge"))
            text.controls(*hints)
            text.finish()
        elif instruction.name.startswith(("OpType", "OpConstant", "OpFunctionParameter")):
            raise instruction.invalid("cannot stand in a block.")
        else:
            block.append(self._op(instruction, text))

    def _op(self, instruction: Instruction, text: Operands) -> Op:
        definition = definitions(Language.SPIRV).get(instruction.name)
        if definition is None:
            raise instruction.not_modeled()
        form: InstructionForm = definition.form
        draft = InstructionDraft()
        if form.has_result:
            id, type = instruction.id, text.id("the type of its result")
            if form.may_be_void:
                draft.result_types = self.declarations.result_types(type)
            else:
                draft.result_types = [self.declarations.type(type)]
            flags = {DECORATIONS[flag]: flag for flag in definition.flags}
            for decoration in sorted(self.declarations.decorations(id, *flags)):
                draft.attributes[flags[decoration]] = True
        else:
            instruction.require_no_result()
        form.read(self, text, draft)
        text.finish()
        op = Op(definition, draft.operands, (), draft.attributes, edges=draft.edges)
        op.position = instruction.position
        if draft.result_types:
            op.results = (self.value(instruction.id),)
            op.result.owner = op
        return op

    def _connect_phi(self, arrivals: list[tuple[Block, Edge]], text: Operands) -> None:
        text.id("a type")
        given: dict[Block, Value] = {}
        origins = {origin for origin, _ in arrivals}
        while text:
            value, label = self.value(text.id()), text.id("a label after each value")
            origin = self.block(label)
            if origin in given or origin not in origins:
                trouble = "is listed twice" if origin in given else "does not branch to this block"
                raise label.invalid(f"{label.text} {trouble}.")
            given[origin] = value
        for origin, edge in arrivals:
            if origin not in given:
                raise text.instruction.invalid(f"lacks a value for %{origin.label}.")
            edge.arguments += (given[origin],)

    # The `Scope` that the forms read from

    def block(self, label: Token) -> Block:
        if label.text not in self._blocks:
            raise label.invalid(f"{label.text} is no label of this function.")
        return self._blocks[label.text]

    def constant(self, id: Token) -> Value:
        self.declarations.constant(id)  # This refuses any other id.
        return self.value(id)

    def callee(self, id: Token) -> str:
        if id.text not in self._function_names:
            raise id.invalid(f"{id.text} is not a function.")
        return self._function_names[id.text]

    def value(self, id: Token) -> Value:
        """An id may be used before its instruction, which then becomes the owner of this value."""
        if id.text not in self._values:
            definer = self.declarations.definer(id)
            if definer.name.startswith("OpType") or definer.name in _NO_VALUES:
                raise id.invalid(f"expected a value, but {id.text} is none.")
            if definer not in self._inside_functions:
                value = self._bring_in(id, definer)
            elif definer in self._own:
                value = Value(self.declarations.type(Operands(definer).id("a type")))
            else:
                raise id.invalid(f"{id.text} belongs to another function.")
            value.name, value.position = id.text[1:], definer.id.position
            self._values[id.text] = value
        return self._values[id.text]

    def _bring_in(self, id: Token, definer: Instruction) -> Value:
        if definer.name in ("OpVariable", "OpExtInst"):
            raise definer.not_modeled("outside a function")
        known = definitions(Language.SPIRV)
        type, numbers = self.declarations.constant(id)
        if numbers is not None:
            is_one = isinstance(type, IntegerType) or definer.name == "OpConstantNull"
            op = Op(known[definer.name], (), [type], {"value": numbers[0] if is_one else numbers})
        elif definer.name == "OpConstantComposite":
            op = Op(known["OpCompositeConstruct"], map(self.value, definer.operands[1:]), [type])
        else:
            op = Op(known[definer.name], (), [type])
        op.position = definer.position
        if isinstance(op.result, Constant):
            op.result.written_unsigned = not definer.operands[-1].text.startswith("-")
        self._from_outside.append(op)
        return op.result
