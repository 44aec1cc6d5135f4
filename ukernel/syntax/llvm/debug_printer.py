"""Prints the debug info of compiled C, so that its lines and variables outlast our passes."""

from collections.abc import Iterable
from functools import cache

from ukernel.ir.errors import source_of
from ukernel.ir.nodes import Function, Global, Op, Value
from ukernel.ir.source import SourceFile, SourceLocation, SourceType

_ENCODINGS = {"signed": "signed", "char": "signed_char", "unsigned": "unsigned", "other": "address"}


class DebugPrinter:
    """Adds the nodes that it needs to `definitions`, each of which is numbered by its place."""

    def __init__(self, definitions: list[str]) -> None:
        self._definitions = definitions
        self._names: dict[str, str] = {}
        # A file holds its whole source, and a type all its fields, so each is written only once.
        self._file = cache(self._write_file)
        self._type = cache(self._write_type)
        self._unit = ""
        # The function that is being printed, if it has a source.
        self._scope: tuple[str, SourceLocation] | None = None

    def begin(self, function: Function) -> str:
        """What to attach to the function's header."""
        self._scope = None
        if (whole := source_of(function)) is None or not whole.file.text:
            return ""
        file = self._file(whole.file)
        self._unit = self._unit or self._node(
            f"distinct !DICompileUnit(language: DW_LANG_C11, file: {file}, emissionKind: FullDebug)"
        )
        type = self._node(f"!DISubroutineType(types: {self._list([self._type(whole.result)])})")
        fields = f"name: {_string(whole.function)}, linkageName: {_string(function.name)}"
        fields += f", file: {file}, line: {whole.line}, type: {type}, unit: {self._unit}"
        node = self._node(f"distinct !DISubprogram({fields}, spFlags: DISPFlagDefinition)")
        self._scope = node, whole
        return f" !dbg {node}"

    def of_op(self, op: Op) -> str:
        return f", !dbg {self._location(source_of(op))}" if self._scope else ""

    def record(self, value: Value, name: str) -> str | None:
        """The debug record that says which variable a value stands for, if it does."""
        declared = source_of(value)
        if not self._scope or not declared or not declared.variable:
            return None
        node = self._node(f"!DILocalVariable({self._variable(declared)}, scope: {self._scope[0]})")
        kind = "declare" if declared.variable.is_in_memory else "value"
        place = self._location(self._scope[1])
        return f"#dbg_{kind}({value.type} {name}, {node}, !DIExpression(), {place})"

    def of_global(self, variable: Global) -> str:
        declared = source_of(variable)
        if not declared or not declared.file.text:
            return ""
        node = self._node(f"distinct !DIGlobalVariable({self._variable(declared)})")
        whole = self._node(f"!DIGlobalVariableExpression(var: {node}, expr: !DIExpression())")
        return f", !dbg {whole}"

    def lists(self) -> list[str]:
        """The named metadata without which LLVM would drop it all."""
        if not self._unit:
            return []
        version = self._node('!{i32 2, !"Debug Info Version", i32 3}')
        return [f"!llvm.dbg.cu = !{{{self._unit}}}", f"!llvm.module.flags = !{{{version}}}"]

    def _location(self, location: SourceLocation | None) -> str:
        """Code that was inlined keeps its line, but counts as part of the function it is now in."""
        assert self._scope
        scope, whole = self._scope
        if location and location.file is not whole.file:
            fields = f"scope: {scope}, file: {self._file(location.file)}, discriminator: 0"
            scope = self._node(f"!DILexicalBlockFile({fields})")
        line, column = (location.line, location.column) if location else (0, 0)
        return self._node(f"!DILocation(line: {line}, column: {column}, scope: {scope})")

    def _variable(self, declared: SourceLocation) -> str:
        assert declared.variable
        name, type = _string(declared.variable.name), self._type(declared.variable.type)
        return (
            f"name: {name}, file: {self._file(declared.file)}, line: {declared.line}, type: {type}"
        )

    def _write_type(self, type: SourceType | None) -> str:
        if type is None:
            return "null"
        size = f"size: {8 * type.size}"
        if type.kind == "array":
            element = type.parts[0][2]
            count = self._node(f"!DISubrange(count: {type.size // max(element.size, 1)})")
            fields = f"baseType: {self._type(element)}, {size}, elements: {self._list([count])}"
            return self._node(f"!DICompositeType(tag: DW_TAG_array_type, {fields})")
        if type.kind == "struct":
            members = self._list(
                self._node(
                    f"!DIDerivedType(tag: DW_TAG_member, name: {_string(name)}, "
                    f"baseType: {self._type(own)}, offset: {8 * offset})"
                )
                for offset, name, own in type.parts
            )
            fields = f"tag: DW_TAG_structure_type, {size}, elements: {members}"
            return self._node(f"!DICompositeType({fields})")
        return self._node(f"!DIBasicType({size}, encoding: DW_ATE_{_ENCODINGS[type.kind]})")

    def _write_file(self, file: SourceFile) -> str:
        fields = f'filename: {_string(file.path)}, directory: "."'
        return self._node(f"!DIFile({fields}, source: {_string(file.text or '')})")

    def _list(self, items: Iterable[str]) -> str:
        return self._node(f"!{{{', '.join(items)}}}")

    def _node(self, text: str) -> str:
        if text not in self._names:
            self._names[text] = f"!{len(self._definitions)}"
            self._definitions.append(f"{self._names[text]} = {text}")
        return self._names[text]


def _string(text: str) -> str:
    escaped = (chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in text.encode())
    return f'"{"".join(escaped)}"'
