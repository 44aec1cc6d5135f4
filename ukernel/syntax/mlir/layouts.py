"""A module's data layout, which MLIR has three ways to state. All come down to LLVM's text."""

import re
from dataclasses import dataclass, field, replace
from functools import partial

from ukernel.ir.errors import NotModeled
from ukernel.ir.layout import DataLayout, parse_layout
from ukernel.ir.target.triples import layout_for
from ukernel.syntax import harmless
from ukernel.syntax.mlir.attributes import AttributeReader, Properties
from ukernel.syntax.mlir.lexer import read_choice, read_int64, read_string

_SCALAR = re.compile("[if][1-9][0-9]{0,6}")


@dataclass
class StatedLayout:
    """What the modules around the functions say. An inner one amends an outer one."""

    values: AttributeReader
    # From `dlti.dl_spec`, which MLIR's own passes read.
    entries: list[str] = field(default_factory=list)
    index_width: int = 64
    # From `llvm.data_layout`, which the translation to LLVM IR prefers.
    of_llvm: DataLayout | None = None
    triple: str = ""

    def take(self, properties: Properties) -> None:
        tokens = self.values.tokens

        def read_text() -> DataLayout:
            return parse_layout(read_string(tokens), tokens.previous.position)

        properties.take("dlti.dl_spec", self._read_spec)
        self.of_llvm = properties.take("llvm.data_layout", read_text) or self.of_llvm
        self.triple = properties.take_string("llvm.target_triple") or self.triple

    @property
    def layout(self) -> DataLayout:
        if self.of_llvm and self.of_llvm.text:
            layout = self.of_llvm
            if not layout.agrees_with(DataLayout("-".join([layout.text, *self.entries]))):
                reason = "dlti.dl_spec and llvm.data_layout disagree, which is not modeled."
                layout = DataLayout(not_modeled=reason)
        else:
            layout = DataLayout("-".join(self.entries)) if self.entries else layout_for(self.triple)
        return replace(layout, index_width=self.index_width)

    def _read_spec(self) -> None:
        """`#dlti.dl_spec<index = 32, #dlti.dl_entry<"dlti.endianness", "big">, #alias>`"""
        tokens = self.values.tokens
        self._open("dl_spec")
        for _ in tokens.until(">"):
            if tokens.current.kind != "hash":
                self._read_entry("=")
                continue
            with self.values.visiting(self.values.skip()):
                self._open("dl_entry")
                self._read_entry(",")

    def _open(self, name: str) -> None:
        """Any attribute `#dlti.name<...>` may also be written `#dlti<name<...>>`."""
        tokens = self.values.tokens
        opening = ["<", name] if tokens.accept("#dlti") else [f"#dlti.{name}"]
        tokens.expect_all(*opening, "<")

    def _read_entry(self, separator: str) -> None:
        tokens, values = self.values.tokens, self.values
        position = tokens.current.position
        key = read_string(tokens) if tokens.current.kind == "string" else self._read_type()
        tokens.expect(separator)
        with values.visiting(values.skip()):
            if key == "dlti.endianness":
                is_big = read_choice(tokens, ("big", "little"), '"big" or "little"') == "big"
                self.entries.append("E" if is_big else "e")
            elif key == "index":
                self.index_width = values.number().unsigned
                if not 1 < self.index_width <= 64:
                    raise NotModeled("an index is modeled with 2 to 64 bits.", position)
            elif _SCALAR.fullmatch(key) or key.startswith("!llvm.ptr"):
                name = f"p{key.removeprefix('!llvm.ptr').strip('<>')}" if key[0] == "!" else key
                entry = ":".join([name, *map(str, self._read_numbers())])
                self.entries.append(parse_layout(entry, position).text)
            elif key not in harmless.OF_LAYOUTS and key not in ("bf16", "tf32"):
                raise NotModeled(f"{key[:60]} in a data layout is not modeled.", position)

    def _read_type(self) -> str:
        """As text, since a layout also lists types that are not modeled."""
        tokens, types, start = self.values.tokens, self.values.types, self.values.tokens.mark()
        if tokens.current.kind == "bang" and "." not in tokens.current.text:
            return str(types.read()).replace("ptr", "!llvm.ptr")
        types.skip()
        return "".join(token.text for token in tokens.since(start))

    def _read_numbers(self) -> list[int]:
        """`dense<64> : vector<2xi64>` or `dense<[32, 64]> : vector<2xi64>`"""
        tokens = self.values.tokens
        start = tokens.expect("dense")
        tokens.expect("<")
        is_list, number = tokens.at("["), partial(read_int64, tokens)
        numbers = tokens.bracketed("[", number) if is_list else [number()]
        tokens.expect_all(">", ":", "vector", "<")
        count = read_int64(tokens)
        if not 1 <= count <= 4 or (is_list and count != len(numbers)):
            raise start.invalid("this entry of a data layout is malformed.")
        return numbers if is_list else numbers * count
