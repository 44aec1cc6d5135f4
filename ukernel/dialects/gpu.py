"""MLIR's gpu dialect, and the ballot of its rocdl dialect, which gpu lacks."""

from __future__ import annotations

from dataclasses import dataclass

from ukernel.dialects.common import control, group_ops
from ukernel.ir.nodes import Function, Op
from ukernel.ir.registry import Dialect, Language
from ukernel.ir.rules import require
from ukernel.ir.traits import OPAQUE
from ukernel.ir.types import I1, I32, INDEX, element_of
from ukernel.semantics.group_shape import DIMENSIONS
from ukernel.syntax.mlir.attributes import read_integer
from ukernel.syntax.mlir.control_forms import Handover
from ukernel.syntax.mlir.form import NO_INDEX, ONLY_INDEX, Draft, Form
from ukernel.syntax.mlir.lexer import read_choice
from ukernel.syntax.mlir.printer import Printer
from ukernel.syntax.mlir.reader import Reader
from ukernel.syntax.mlir.types import show_type


def _take_word(reader: Reader, draft: Draft, name: str, tag: str, words: tuple[str, ...]) -> str:
    """`name = #gpu<tag word>`, or `name = #gpu.tag<word>`."""

    def read() -> str:
        tokens = reader.tokens
        for text in ("#gpu", "<", tag) if tokens.at("#gpu") else (f"#gpu.{tag}", "<"):
            tokens.expect(text)
        word = read_choice(tokens, words, f"one of {', '.join(words)}")
        tokens.expect(">")
        return word

    return draft.need(name, read)


def _take_number(reader: Reader, draft: Draft, name: str, ours: str) -> None:
    type = INDEX if name == "upper_bound" else I32
    if number := draft.properties.take(name, reader.values.number):
        if number.type != type:
            raise draft.invalid(f"needs an {type} for {name}.")
        draft.attributes[ours] = number.unsigned


@dataclass(frozen=True)
class Place(Form):
    """`x upper_bound 32`, where the dimension and the type `: index` are up to the op."""

    has_dimension: bool = False
    has_type: bool = False

    def read(self, reader: Reader, draft: Draft) -> None:
        if self.has_dimension:
            draft.attributes["dimension"] = read_choice(reader.tokens, DIMENSIONS, "x, y or z")
        if reader.tokens.accept("upper_bound"):
            draft.attributes["upper_bound"] = read_integer(reader.tokens, INDEX)
        draft.properties.read_if_any()
        if self.has_type:
            reader.colon()
        draft.result_types = [reader.types.read() if self.has_type else INDEX]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        if self.has_dimension:
            draft.attributes["dimension"] = _take_word(
                reader, draft, "dimension", "dim", DIMENSIONS
            )

    def complete(self, reader: Reader, draft: Draft) -> None:
        _take_number(reader, draft, "upper_bound", "upper_bound")

    def show(self, printer: Printer, op: Op) -> str:
        words = [op.spelling, *([str(op.attributes["dimension"])] if self.has_dimension else [])]
        if isinstance(bound := op.attributes.get("upper_bound"), int):
            words.append(f"upper_bound {bound - (bound >> 63 << 64)}")
        return " ".join(words + [": index"] * self.has_type)


class Trade(Form):
    def check(self, op: Op) -> None:
        is_index = any(element_of(value.type) == INDEX for value in op.operands[:1])
        require(not is_index, op, f"{op.spelling} takes no index.")


class Reduce(Trade):
    """`add %a uniform cluster(size = 2, stride = 2) : (i8) -> i8`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        tokens = reader.tokens
        draft.attributes["kind"] = read_choice(tokens, group_ops.REDUCTIONS, "a kind, such as add")
        use = reader.use()
        if tokens.accept("uniform"):
            draft.attributes["uniform"] = True
        if tokens.accept("cluster"):
            for opening, name in (("(", "size"), (",", "stride")):
                if name == "size" or tokens.at(opening):
                    for text in (opening, name, "="):
                        tokens.expect(text)
                    draft.attributes[name] = read_integer(tokens, I32)
            tokens.expect(")")
        reader.colon(draft)
        types, draft.result_types = reader.types.read_signature()
        draft.operands = reader.resolve([use], types)

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["kind"] = _take_word(
            reader, draft, "op", "all_reduce_op", group_ops.REDUCTIONS
        )

    def complete(self, reader: Reader, draft: Draft) -> None:
        if draft.properties.take_flag("uniform"):
            draft.attributes["uniform"] = True
        for name in ("size", "stride"):
            _take_number(reader, draft, f"cluster_{name}", name)
        if draft.attributes.get("stride") == 1:
            del draft.attributes["stride"]

    def show(self, printer: Printer, op: Op) -> str:
        given = op.attributes
        words = [op.spelling, str(given["kind"]), printer.values(op.operands)]
        words += ["uniform"] * ("uniform" in given)
        if sizes := [f"{name} = {given[name]}" for name in ("size", "stride") if name in given]:
            words.append(f"cluster({', '.join(sizes)})")
        return f"{' '.join(words)} : {printer.signature(op)}"


class Shuffle(Trade):
    """`xor %a, %offset, %width : i8`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["mode"] = read_choice(
            reader.tokens, group_ops.SHUFFLES, "a mode, such as xor"
        )
        uses = reader.uses(3)
        reader.colon(draft)
        type = reader.types.read()
        draft.operands = reader.resolve(uses, [type, I32, I32])
        draft.result_types = [type, I1]

    def complete_generic(self, reader: Reader, draft: Draft) -> None:
        draft.attributes["mode"] = _take_word(
            reader, draft, "mode", "shuffle_mode", group_ops.SHUFFLES
        )

    def show(self, printer: Printer, op: Op) -> str:
        operands, type = printer.values(op.operands), show_type(op.operands[0].type)
        return f"{op.spelling} {op.attributes['mode']} {operands} : {type}"


class Ballot(Form):
    """`%vote : i32`"""

    def read(self, reader: Reader, draft: Draft) -> None:
        draft.operands = [reader.operand(I1)]
        reader.colon(draft)
        draft.result_types = [reader.types.read()]

    def show(self, printer: Printer, op: Op) -> str:
        return f"{op.spelling} {printer.values(op.operands)} : {show_type(op.result.type)}"


class Return(Handover):
    def check(self, op: Op) -> None:
        function = op.parent
        is_at_home = isinstance(function, Function) and function.spelling == "gpu.func"
        require(is_at_home, op, "only a gpu.func can end in gpu.return.")


GPU, ROCDL = Dialect(Language.MLIR, "gpu"), Dialect(Language.MLIR, "rocdl")
_ALONG = Place(has_dimension=True, limit=ONLY_INDEX)
_TYPED = Place(has_type=True, limit=ONLY_INDEX)

GPU.define("gpu.lane_id", group_ops.lane_id, Place(limit=ONLY_INDEX), group_ops.KNOWS_ITS_PLACE)
GPU.define("gpu.thread_id", group_ops.thread_id, _ALONG, group_ops.KNOWS_ITS_PLACE)
GPU.define("gpu.block_dim", group_ops.block_dim, _ALONG, group_ops.KNOWS_ITS_PLACE)
GPU.define("gpu.subgroup_size", group_ops.subgroup_size, _TYPED, group_ops.KNOWS_ITS_PLACE)
GPU.define("gpu.subgroup_id", group_ops.subgroup_id, _TYPED, group_ops.KNOWS_ITS_PLACE)
GPU.define("gpu.num_subgroups", group_ops.num_subgroups, _TYPED, group_ops.KNOWS_ITS_PLACE)
GPU.define("gpu.subgroup_reduce", group_ops.subgroup_reduce, Reduce(), group_ops.TRADES_SAFELY)
GPU.define("gpu.shuffle", group_ops.shuffle, Shuffle(), group_ops.TRADES)
GPU.define("gpu.barrier", group_ops.barrier, Form(), group_ops.SYNCHRONIZES)
GPU.define("gpu.return", control.give_back, Return(), OPAQUE)

ROCDL.define("rocdl.ballot", group_ops.ballot, Ballot(limit=NO_INDEX), group_ops.TRADES_SAFELY)
