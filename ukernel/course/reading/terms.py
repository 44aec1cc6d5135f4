r"""The grammar of values. It knows no types, so `{0, 1}` may yet prove a set or a struct.

term    = [type] (choice | group | atom) [":" type] ["in" lanes]
choice  = ("any of" | "one of") (group | members)
group   = "[" terms "]", or the same with (), {} or <>
terms   = term { [ "," | "|" | "and" | "or" ] term }
atom    = number | range | bit pattern | "..." | named set | pointer | "poison" | "undef" | "UB"
"""

from __future__ import annotations

import re
from collections.abc import Collection

from ukernel.course.reading.scanner import Scanner
from ukernel.ir.errors import InvalidRequest
from ukernel.records import record

UB = r"u\.b\.?|ub|undefined[-_\ ]*behaviou?r"
BETWEEN = r",?\ *(?:and|or)|[,|]"
_CLOSING = {"(": r"\)", "[": r"\]", "{": r"\}", "<": ">"}
_SCALAR_TYPE = r"[if]\d+|index|half|float|double|ptr"
_TYPE = rf"{_SCALAR_TYPE}|[<\[]\d+\ x\ \w+[>\]]|(?:vector|tensor|memref)<[\w?]+>"
_NUMBER = r"""[-+]?(?:2(?:\^|\*\*)\d{1,3}(?:\ ?-\ ?1\b)?|0x[\da-f_]+|0b[01_]+
    |\d[\d_]*(?:\.\d+)?(?:e[-+]?\d+)?|\.\d+|inf(?:inity)?|nan(?::0x[\da-f]+)?)
    |true|false|u?int\d*_m(?:in|ax)"""
_ANY = rf"""any(?:thing|\ (?:{_SCALAR_TYPE})(?:\ (?:value|number))?|\ value|\ number)"""
_UNDEF = r"(?:an?\ )?undef(?:ined(?![-_\ ]*behav))?(?:\ value)?"
# For each way to say an atom, its one spelling.
_ATOMS = {
    r"(?:☠\ ?)?(?:a\ )?poison(?:ed)?(?:\ value)?|☠": "poison",
    UB: "ub",
    _ANY: "undef",
    r"(?:the\ |all\ )?even(?:s|\ numbers?)?": "even",
    r"(?:the\ |all\ )?odd(?:s|\ numbers?)?": "odd",
    r"(?:the\ |all\ )?multiples?\ of\ ([1-9]\d{0,18})": r"multiples \1",
    r"(0b[01?]*\?[01?]*|0x[\da-f?]*\?[\da-f?]*)": r"\1",
    r"±nan(:0x[\da-f]+)?": r"±nan\1",
    r"null(?:ptr)?([-+]\d+)?": r"null\1",
    r"address\ (0x[\da-f]+)": r"address \1",
    r"freed": "freed",
    r"alone": "alone",
}


@record
class Atom:
    text: str


@record
class Range:
    low: str
    high: str


@record
class Pointer:
    buffer: str
    elements: int
    bytes: int


@record
class Group:
    bracket: str
    items: tuple[Term, ...]


@record
class Choice:
    """`any of` is one undefined value. `one of` stands for several behaviors."""

    is_undefined: bool
    items: tuple[Term, ...]


@record
class InLanes:
    """What these lanes have; or with no term, just that they are present."""

    lanes: tuple[int, ...]
    term: Term | None = None


Term = Atom | Range | Pointer | Group | Choice | InLanes
ELLIPSIS = Atom("...")


@record
class Terms:
    scanner: Scanner
    # What a pointer may name.
    buffers: Collection[str] = ()

    def several(self, between: str = BETWEEN, *, is_alone: bool = False) -> list[Term]:
        """As many terms as follow. If they make one value, a choice needs no brackets."""

        def next() -> Term:
            is_separated = self.scanner.take(between)
            # After a value, and with no comma, parentheses hold a remark.
            if not is_separated and self.scanner.sees(r"\("):
                raise self.scanner.stuck()
            return self.one(is_alone=is_alone)

        found = [self.one(is_alone=is_alone)]
        while (term := self.scanner.attempt(next)) is not None:
            found.append(term)
        return found

    def one(self, *, is_alone: bool = False) -> Term:
        scanner = self.scanner
        scanner.take(rf"(?:{_TYPE})\ (?!\ *(?:[,;.)\n]|\Z))")
        term = self._choice(is_alone) or self._group() or self._pointer() or self._atom()
        scanner.take(rf":\ *(?:{_TYPE})")
        return InLanes(self.lanes(), term) if scanner.take(r"in(?=\ lane)") else term

    def lanes(self) -> tuple[int, ...]:
        """As in "lanes 0 and 2", "lanes 0..31" or "lanes 1, 3, …, 63"."""
        self.scanner.need("lanes?")
        said = self.scanner.need(r"\d{1,4}(?:(?:,\ \.\.\.,\ |,\ |\ and\ |\.\.)\d{1,4})*")[0]
        lanes: list[int] = []
        for gap, number in re.findall(r"(\D*)(\d+)", said):
            step = max(lanes[-1] - lanes[-2], 1) if "..." in gap and lanes[1:] else 1
            lanes += (
                range(lanes[-1] + step, int(number) + 1, step) if ".." in gap else [int(number)]
            )
        return tuple(lanes)

    def _choice(self, is_alone: bool) -> Term | None:
        scanner = self.scanner
        if scanner.take(_UNDEF):
            scanner.take(rf":(?!\ *(?:{_TYPE}))|in|from|among")
            if scanner.take(_ANY) or not scanner.sees(r"any\ of|\{"):
                return Atom("undef")
            scanner.take(r"any\ of")
            is_undefined = True
        elif said := scanner.take(
            r"(any)(?:[-_\ ]?of|\ (?:number|value)\ (?:in|from))|one[-_\ ]?of|either"
        ):
            is_undefined = bool(said[1])
        elif scanner.take(r"any(?=\ (?:even|odd|multiple))"):
            is_undefined = True
        else:
            return None
        scanner.take(":")
        first = self._group() or self._pointer() or self._atom()

        def member() -> Term:
            scanner.take(BETWEEN)
            return self._atom() if is_undefined else self._group(r"[\[<{]") or self._atom()

        items = [first]
        is_open = is_alone and not (is_undefined and isinstance(first, Group))
        while is_open and (item := scanner.attempt(member)) is not None:
            items.append(item)
        return Choice(is_undefined, tuple(items))

    def _group(self, opening: str = r"[(\[{<]") -> Group | None:
        scanner = self.scanner
        if not (bracket := scanner.take(opening)):
            return None
        scanner.require_shallow()
        items: list[Term] = []
        while scanner.take(r"\n*") and not scanner.take(_CLOSING[bracket[0]]):
            # A view may label what memory holds, as in {4 bytes; byte 0: 7}.
            scanner.take(r"(?:[\d,]+\ bytes?;\ )?byte\ 0:" if not items else "")
            items.append(self.one())
            scanner.take(f"{BETWEEN}|;")
        return Group(bracket[0], tuple(items))

    def _pointer(self) -> Pointer | None:
        for name in sorted(self.buffers, key=len, reverse=True):
            bare = re.escape(name.lstrip("%@"))
            index = r"(?:\[(-?\d{1,9})\])?(?:(\ ?[-+]\ ?|,\ byte\ -?)(\d{1,18}))?"
            if said := self.scanner.take(
                rf"(?:&|→\ ?|->\ ?)?[%@]?{bare}{index}(?!\ *(?:\[\])?\ *=)"
            ):
                offset = int(said[3] or 0) * (-1 if "-" in (said[2] or "") else 1)
                # As in C, p + 1 counts elements. After an index, our views count bytes.
                if said[1] is None and not re.match("[→@-]", said[0]):
                    return Pointer(name, offset, 0)
                return Pointer(name, int(said[1] or 0), offset)
        return None

    def _atom(self) -> Term:
        scanner = self.scanner
        for pattern, spelling in _ATOMS.items():
            if said := scanner.take(pattern):
                return Atom(said.expand(spelling).lower())
        if scanner.take(r"among(?=\ lane)"):
            return InLanes(self.lanes())
        if scanner.take(r"\.\.\."):
            return ELLIPSIS
        low = scanner.need(_NUMBER)[0].lower()
        # A hyphen makes a range only if it touches both ends: "0 -1" is two numbers.
        if scanner.take(r"\.\.=?(?!\.)|(?<=\d)(?:\.\.\.|-)(?=-?\d)|to|through"):
            return Range(low, scanner.need(_NUMBER)[0].lower())
        return Atom(low)


def cut_short() -> InvalidRequest:
    return InvalidRequest(
        "the dots leave something out. Write it in full, or as a range like 2..5."
    )
