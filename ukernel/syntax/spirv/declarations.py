"""What stands before the functions of a module: names, decorations, types and constants.

A type or a constant is read when a function first needs it, so one that is not modeled holds up
only the functions that use it.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from ukernel.ir import types as ir
from ukernel.ir.dialect_types import (
    VECTOR_LENGTHS,
    WIDTHS,
    Composite,
    SpirvArray,
    SpirvPointer,
    SpirvStruct,
    types_within,
)
from ukernel.ir.errors import NotModeled, suggestion
from ukernel.syntax import harmless
from ukernel.syntax.spirv.instructions import Instruction, Operands
from ukernel.syntax.tokens import Token

_DECLARING = re.compile("Op(Type|Constant|SpecConstant|Variable|Undef|Poison|ExtInst)")
_DECORATING = ("OpDecorate", "OpDecorateId", "OpDecorateString")
_DECORATING_MEMBERS = ("OpMemberDecorate", "OpMemberDecorateString")
_MOST_NESTED_TYPES = 100


class Declarations:
    def __init__(self, instructions: Sequence[Instruction]) -> None:
        self._definers: dict[str, Instruction] = {}
        self._decorations: dict[str, list[tuple[str, Instruction]]] = defaultdict(list)
        self._types: dict[str, ir.Type] = {}
        self._constants: dict[str, tuple[int, ...] | None] = {}
        self._depth = 0
        # What each id is called by OpName or as an entry point, and by the linker.
        self.names: dict[str, str] = {}
        self.link_names: dict[str, str] = {}
        # The id of each entry point, by its name.
        self.entry_points: dict[str, str] = {}
        for instruction in instructions:
            self._define(instruction)
        for instruction in instructions:
            for token in instruction.operands:
                if token.kind == "id" and token.text not in self._definers:
                    advice = suggestion(token.text[:80], self._definers)
                    raise token.invalid(f"{token.text} is never defined.{advice}")

    def _define(self, instruction: Instruction) -> None:
        if name := instruction.result:
            first = self._definers.setdefault(name.text, instruction)
            if first is not instruction:
                message = (
                    f"{name.text} is already defined on line {first.position.line}. In SPIR-V a "
                    "name stands for one thing in the whole module."
                )
                raise name.invalid(message)

    def note(self, instruction: Instruction) -> None:
        """Take in an instruction that stands outside any function."""
        name, operands = instruction.name, Operands(instruction)
        if name == "OpName":
            id = operands.id()
            self.names[id.text] = operands.string()
        elif name == "OpEntryPoint":
            operands.word("an execution model, such as GLCompute")
            id = operands.id()
            self.names.setdefault(id.text, title := operands.string())
            self.entry_points[title] = id.text
        elif name in ("OpExecutionMode", "OpExecutionModeId"):
            operands.id()
            if (mode := operands.word("a mode, such as LocalSize")) not in harmless.EXECUTION_MODES:
                raise instruction.not_modeled(mode[:60])
        elif name in _DECORATING + _DECORATING_MEMBERS:
            id = operands.id()
            if name in _DECORATING_MEMBERS:
                operands.number()
            decoration = operands.word("a decoration, such as NoSignedWrap")
            if decoration == "LinkageAttributes":
                self.link_names[id.text] = operands.string()
                if (decoration := operands.word("a linkage, such as Export")) in harmless.LINKAGES:
                    return
            self._decorations[id.text].append((decoration, instruction))
        elif name not in harmless.INSTRUCTIONS and not _DECLARING.match(name):
            raise instruction.not_modeled("outside a function")

    def definer(self, id: Token) -> Instruction:
        return self._definers[id.text]

    def decorations(self, id: Token, *understood: str) -> set[str]:
        """Those of `understood` that the id has. Any other that could matter is not modeled."""
        for decoration, instruction in self._decorations[id.text]:
            if decoration not in understood and decoration not in harmless.DECORATIONS:
                message = f"{decoration[:60]} on {self.definer(id).name} is not modeled."
                raise NotModeled(message + suggestion(decoration, understood), instruction.position)
        return {decoration for decoration, _ in self._decorations[id.text]} & {*understood}

    def _earlier(self, id: Token) -> Instruction:
        instruction = self.definer(id)
        if id.offset <= max(token.offset for token in [instruction.opcode, *instruction.operands]):
            raise id.invalid(f"{id.text} is used before it is defined.")
        return instruction

    # Types

    def result_types(self, id: Token) -> list[ir.Type]:
        return [] if self._earlier(id).name == "OpTypeVoid" else [self.type(id)]

    def signature(self, id: Token) -> tuple[list[ir.Type], list[ir.Type]]:
        """The types of a function's arguments, and of its results."""
        instruction = self._earlier(id)
        if instruction.name != "OpTypeFunction":
            raise id.invalid(f"{id.text} is not the type of a function.")
        operands = Operands(instruction)
        results = self.result_types(operands.id("a type"))
        return self._remaining_types(operands), results

    def _remaining_types(self, operands: Operands) -> list[ir.Type]:
        types = []
        while operands:
            types.append(self.type(operands.id("a type")))
        return types

    def type(self, id: Token) -> ir.Type:
        instruction = self._earlier(id)
        if id.text not in self._types:
            if not instruction.name.startswith("OpType"):
                raise id.invalid(f"expected a type, but {id.text} is none.")
            if instruction.name in ("OpTypeVoid", "OpTypeFunction"):
                raise id.invalid(f"no value can be of the type {id.text}.")
            if self._depth > ir.MAX_NESTING:
                raise ir.too_large(instruction.position)
            self.decorations(id)
            self._depth += 1
            try:
                type = self._read_type(instruction, operands := Operands(instruction))
            finally:
                self._depth -= 1
            operands.finish()
            if len(list(types_within(type))) > _MOST_NESTED_TYPES:
                raise instruction.not_modeled(f"of over {_MOST_NESTED_TYPES} types")
            ir.leaf_types(type)  # It refuses a type with too many elements.
            self._types[id.text] = type
        return self._types[id.text]

    def _read_type(self, instruction: Instruction, operands: Operands) -> ir.Type:
        def member(type: ir.Type) -> ir.Type:
            if isinstance(type, SpirvPointer):
                raise instruction.not_modeled("that holds a pointer")
            return type

        match instruction.name:
            case "OpTypeBool":
                return ir.I1
            case "OpTypeInt":
                # The signedness changes nothing: each instruction has its own, as OpSDiv does.
                width, signedness = operands.number(), operands.number()
                if signedness > 1 or not width:
                    raise instruction.invalid("takes a width, and then 0 or 1 for its sign.")
                if width not in WIDTHS:
                    raise instruction.not_modeled("of other than 8, 16, 32 or 64 bits")
                return ir.IntegerType(width)
            case "OpTypeVector":
                element, length = self.type(operands.id("a type")), operands.number()
                if not isinstance(element, ir.IntegerType) or length not in VECTOR_LENGTHS:
                    raise instruction.invalid("holds 2, 3, 4, 8 or 16 numbers or booleans.")
                return ir.VectorType((length,), element)
            case "OpTypeArray":
                element, count = member(self.type(operands.id("a type"))), operands.id("a length")
                type, numbers = self.constant(count)
                if (
                    not isinstance(type, ir.IntegerType)
                    or type == ir.I1
                    or not numbers
                    or not numbers[0]
                ):
                    raise instruction.invalid("needs a constant above 0 for its length.")
                return SpirvArray(numbers[0], element)
            case "OpTypeStruct" if operands:
                return SpirvStruct(tuple(map(member, self._remaining_types(operands))))
            case "OpTypePointer":
                if (storage := operands.word("a storage class, such as Function")) != "Function":
                    raise instruction.not_modeled(f"to {storage[:40]} storage")
                return SpirvPointer(member(self.type(operands.id("a type"))))
        raise instruction.not_modeled()

    # Constants

    def constant(self, id: Token) -> tuple[ir.Type, tuple[int, ...] | None]:
        """Its type and a number for each integer in it; None for those, if any part is undef."""
        instruction = self._earlier(id)
        if not instruction.name.startswith(("OpConstant", "OpUndef", "OpPoisonKHR")):
            if instruction.name.startswith("OpSpecConstant"):
                raise instruction.not_modeled()
            raise id.invalid(f"expected a constant, but {id.text} is none.")
        operands = Operands(instruction)
        type = self.type(operands.id("a type"))
        if id.text not in self._constants:
            self.decorations(id)
            numbers = self._read_constant(instruction, type, operands)
            operands.finish()
            self._constants[id.text] = numbers
        return type, self._constants[id.text]

    def _read_constant(
        self, instruction: Instruction, type: ir.Type, operands: Operands
    ) -> tuple[int, ...] | None:
        match instruction.name:
            case _ if isinstance(type, SpirvPointer):
                raise instruction.not_modeled("of a pointer")
            case "OpUndef" | "OpPoisonKHR":
                return None
            case "OpConstantNull":
                return (0,) * len(ir.leaf_types(type))
            case "OpConstantTrue" | "OpConstantFalse" if type == ir.I1:
                return (int(instruction.name == "OpConstantTrue"),)
            case "OpConstant" if isinstance(type, ir.IntegerType) and type != ir.I1:
                return (operands.number(type),)
            case "OpConstantComposite" if isinstance(type, Composite):
                parts = [self._part(operands.id("a part"), wanted) for wanted in ir.parts_of(type)]
                return None if None in parts else tuple(n for part in parts for n in part or ())
            case "OpConstantTrue" | "OpConstantFalse" | "OpConstant" | "OpConstantComposite":
                raise instruction.invalid(f"cannot be of type {type}.")
        raise instruction.not_modeled()

    def _part(self, id: Token, wanted: ir.Type) -> tuple[int, ...] | None:
        # Check the type first: a part's type is smaller than its whole, so the recursion ends.
        if (found := self.type(Operands(self._earlier(id)).id("a type"))) != wanted:
            raise id.invalid(f"{id.text} is {found}, but here it must be {wanted}.")
        return self.constant(id)[1]
