"""The ops, numbers and widths that the hunter's programs are made of.

Some ops are always there. Any other is added if the pass names it, in the form of its specimen.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count

from ukernel import syntax
from ukernel.dialects.common.comparisons import PREDICATES
from ukernel.hunter.drafts import UNKNOWNS, Fate, Line, Use, is_plain_integer, resized
from ukernel.hunter.sketch import spellings
from ukernel.hunter.specimens import specimens, subject
from ukernel.inputs.samples import telling_floats, telling_numbers
from ukernel.ir.errors import UkernelError
from ukernel.ir.promises import Promise, PromiseList
from ukernel.ir.registry import Definition, Language, definitions
from ukernel.ir.types import I1, INDEX, POINTER, FloatType, IntegerType, MemRefType, Type
from ukernel.records import record

# What a pass has in its code: a name, as of an op or a flag, or a number.
Word = str | int

DIVISIONS = ("udiv", "sdiv", "urem", "srem")
BINARY = ("add", "sub", "mul", "shl", "lshr", "ashr", "and", "or", "xor", *DIVISIONS)
CASTS = ("zext", "sext", "trunc")
USUAL = (*BINARY, "icmp", "select", "freeze", *CASTS)
_MEMORY = ("load", "store", "alloca", "getelementptr")
_MEMREFS = ("read_element", "memref.store", "memref.alloca")
# These come of literals and constructs.
_IMPLIED = ("constant", *UNKNOWNS, "call", "ret", "br", "cond_br", "switch", "if", "for", "yield")
WIDEST = 128
# A pass that has none of these words sees only an op and what feeds it. One with a dot is an
# attribute that the pass reads.
SURROUNDINGS = {".ops", ".blocks", ".block", ".loops", ".body", "call", "br", *_MEMORY, *_MEMREFS}


@record
class Callee:
    """A function that is only declared."""

    name: str
    promises: PromiseList = ()


_NO_MEMORY, _RETURNS = Promise("memory", "none"), (Promise("nounwind"), Promise("willreturn"))
UNKNOWN = Callee("unknown")
READER = Callee("reader", (Promise("memory", "read"), *_RETURNS))
CALLEES = (
    UNKNOWN,
    READER,
    Callee("pure", (_NO_MEMORY, *_RETURNS)),
    Callee("may_hang", (_NO_MEMORY,)),
)


class Vocabulary:
    """`words` are those of the passes, and `wanted` are further ops to write."""

    def __init__(
        self, language: Language, words: Iterable[Word] = (), wanted: Iterable[Definition] = ()
    ) -> None:
        self.language, self.words = language, dict.fromkeys(words)
        self._names = count()
        # For each op that is not one of the usual, the lines that its specimens have.
        self._others: dict[str, list[Line]] = {}
        # The ops that were asked for, and that the hunter has no way to write, with why.
        self.unwritten: dict[str, str] = {}
        found = (self.definition_for(word) for word in self.words)
        named = [self._learn(each) for each in dict.fromkeys([*wanted, *filter(None, found)])]
        # A preset of traits names dozens of ops. Those on numbers are the quickest to check.
        self.named = sorted(dict.fromkeys(filter(None, named)), key=self._takes_more_than_numbers)
        self.everything = list(dict.fromkeys([*self.named, *USUAL]))
        self.numbers = [n for n in self.words if isinstance(n, int) and n.bit_length() <= WIDEST]
        self.is_peephole = SURROUNDINGS.isdisjoint(self.words)
        self.unknowns = ["undef", "poison"]
        if language is Language.MLIR and "undef" not in self.words:
            self.unknowns.remove("undef")

    def definition_for(self, word: Word) -> Definition | None:
        """The op that a pass means by a word, which may be a meaning or a spelling."""
        if not isinstance(word, str):
            return None
        known = definitions(self.language)
        alike = known.meaning(word)
        return spellings(self.language).get(word) or known.get(word) or next(iter(alike), None)

    def _learn(self, definition: Definition) -> str | None:
        """The name by which `makers` knows the op, if it can be written."""
        meaning = definition.meaning.name
        if definition.language is not self.language:
            if not definitions(self.language).meaning(meaning):
                self.unwritten[definition.spelling] = f"this hunt is in {self.language.value}"
            return None
        if meaning in (*_IMPLIED, *_MEMORY, *_MEMREFS):
            return None
        if meaning in USUAL and definition is spellings(self.language)[meaning]:
            return meaning
        if lines := list(_specimen_lines(definition)):
            self._others[definition.spelling] = lines
            return definition.spelling
        self.unwritten[definition.spelling] = "it cannot write regions or several results"
        return None

    def _takes_more_than_numbers(self, name: str) -> bool:
        lines = self._others.get(name, ())
        uses = (use for line in lines for use in (*line.operands, line.result) if use)
        return not all(is_plain_integer(use.type) for use in uses)

    def fresh(self, type: Type) -> Use:
        """A new name. It is an argument, unless a line defines it."""
        return Use(type, f"n{next(self._names)}")

    def line(
        self,
        meaning: str,
        operands: Sequence[Use | Type],
        type: Type | None = None,
        **attributes: Hashable,
    ) -> Line:
        """A type among the operands stands for a new argument."""
        uses = tuple(each if isinstance(each, Use) else self.fresh(each) for each in operands)
        definition = None if meaning == "call" else self.definition_for(meaning)
        if meaning == "read_element":
            definition = definitions(self.language)["memref.load"]
        return Line(meaning, uses, self.fresh(type) if type else None, attributes, definition)

    def makers(self, name: str, type: Type, usual: IntegerType) -> list[Line]:
        """The ways for an op to give a value of this type. Any other integer that it takes has the
        `usual` type if it can."""
        if name in self._others:
            lines = (self._fitted(line, type, usual) for line in self._others[name])
            return [line for line in lines if line.result and line.result.type == type]
        if name == "select":
            return [self.line(name, [I1, type, type], type)]
        if not isinstance(type, IntegerType) or not is_plain_integer(type):
            return []
        if name == "icmp":
            named = [each for each in PREDICATES if each in self.words] or ["ult"]
            return [self.line(name, [usual] * 2, I1, predicate=named[0])] * (type == I1)
        if name not in CASTS:
            return [self.line(name, [type] * (1 if name == "freeze" else 2), type)]
        width = type.width
        if name == "trunc":
            others = [usual.width if usual.width > width else 2 * width]
        else:
            others = [n for n in (usual.width, width // 2, 1) if 0 < n < width]
        return [self.line(name, [IntegerType(n)], type) for n in dict.fromkeys(others)]

    def forms(self, name: str, usual: IntegerType) -> list[Line]:
        """The ways to write an op, whatever type it gives."""
        if name in self._others:
            fitted = [self._fitted(line, usual, usual) for line in self._others[name]]
            return fitted + [self.renamed(line) for line in self._others[name]]
        type = {"icmp": I1, "zext": wider(usual), "sext": wider(usual)}.get(name, usual)
        return self.makers(name, type, usual)

    def _fitted(self, line: Line, type: Type, usual: IntegerType) -> Line:
        types = [use.type for use in (line.result, *line.operands) if use]
        widths = [t.width for t in types if isinstance(t, IntegerType) and t != I1]
        is_integer = isinstance(type, IntegerType) and types[:1] != [I1]
        width = type.width if is_integer else usual.width  # type: ignore[union-attr]
        return self.renamed(resized((line,), dict.fromkeys(widths[:1], width))[0])

    def renamed(self, line: Line) -> Line:
        operands = tuple(self.fresh(use.type) for use in line.operands)
        return replace(line, operands=operands, result=line.result and self.fresh(line.result.type))

    def pointer_types(self, element: Type) -> list[Type]:
        """The kinds of reference to memory. The first is the one that the pass speaks of."""
        if self.language is Language.LLVM:
            return [POINTER]
        kinds: list[Type] = [MemRefType((2,), element), POINTER]
        return kinds[::-1] if self.words.keys() & {"load", "store", "alloca"} else kinds

    def local(self, pointer: Type, element: Type) -> Line:
        if pointer == POINTER:
            return self.line("alloca", [], POINTER, allocated=element, align=None)
        return self.line("memref.alloca", [], pointer)

    def neighbor(self, pointer: Use, element: Type) -> Line:
        """The address of the next element."""
        return self.line("getelementptr", [pointer], POINTER, element=element)

    def load(self, pointer: Use, type: Type, index: int = 0) -> Line:
        if isinstance(pointer.type, MemRefType):
            return self.line("read_element", [pointer, Use(INDEX, index)], pointer.type.element)
        return self.line("load", [pointer], type, align=None)

    def store(self, pointer: Use, value: Use, index: int = 0) -> Line:
        if isinstance(pointer.type, MemRefType):
            return self.line("memref.store", [value, pointer, Use(INDEX, index)])
        return self.line("store", [value, pointer], align=None)

    def call(self, callee: Callee, operands: Sequence[Use], type: Type | None = None) -> Line:
        return replace(self.line("call", operands, type, callee=callee), fate=Fate.KEPT)

    def likely_numbers(self, type: Type) -> list[int]:
        """Those on which a pass is most likely to act, or to go wrong. Its own come first."""
        if isinstance(type, FloatType):
            return list(telling_floats(type.width))
        if not isinstance(type, IntegerType):
            return []
        if type == INDEX:
            return [0, 1, 2, -1]
        width = type.width
        own = [n for n in self.numbers if n.bit_length() <= width]
        near = [each for n in own for each in (n - 1, n + 1, -n, 2 * n, 3 * n)]
        powers = [1 << at for at in range(width) if at < 10 or at % 8 in (0, 7)]
        numbers = [*own, *telling_numbers(width)[:8], *near, *telling_numbers(width)]
        numbers += [each for n in powers for each in (n, n - 1, -n, 3 * n)]
        return list(dict.fromkeys(_signed(n, width) for n in numbers))


def _signed(number: int, width: int) -> int:
    """Numbers are kept with a sign, so that -1 stays -1 at another width."""
    half = 1 << (width - 1)
    return (number + half) % (2 * half) - half if width > 1 else number % 2


def wider(type: IntegerType) -> IntegerType:
    return IntegerType(2 * type.width)


def _specimen_lines(definition: Definition) -> Iterator[Line]:
    """One line for each signature among the op's specimens. Flags are left to the mutations."""
    seen = set()
    try:
        texts = specimens(definition, with_constants=False)
    except UkernelError:
        return
    for text in texts:
        op = subject(syntax.read(text), definition)
        attributes = {k: v for k, v in op.attributes.items() if k not in definition.flags}
        signature = str([value.type for value in (*op.operands, *op.results)])
        if not (op.regions or op.is_terminator or op.results[1:] or signature in seen):
            seen.add(signature)
            operands = tuple(Use(value.type, "") for value in op.operands)
            result = Use(op.result.type, "") if op.results else None
            yield Line(op.name, operands, result, attributes, definition)
