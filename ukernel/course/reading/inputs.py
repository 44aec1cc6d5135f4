"""Reads one input, such as "x = 3 and y = undef", or "3, undef"."""

import re
from collections.abc import Collection

from ukernel.course.reading.scanner import Scanner
from ukernel.course.reading.terms import Atom, Choice, Group, Pointer, Range, Term, Terms
from ukernel.course.reading.values import NumberType, value_of
from ukernel.inputs.arguments import Argument
from ukernel.ir.errors import InvalidRequest
from ukernel.semantics.values import Addresses, OneOf

_OPENING = (
    r"with|for|when|let|take|try|inputs?:?|answer:?|%inputs|e\.g\.(?:\ for)?|@(?:src|tgt)(?=\()"
)
_WORD = r"[%@]?[a-z_$][\w.$]*(?:\ ?\#\d+|\(\))?(?:\.\d+)?(?:\[\])?|%\d+"
_NAME = rf"""(?:[if]\d+\ |ptr\ )?["']?(?!(?:undef|poison|true|false)\b)
    ((?:{_WORD})(?:\ after\ (?:{_WORD}))?)["']?
    \ *(?::=|==?|:|←|->|is\b|holds\b)"""
# A view follows the input with what the two sides do on it.
_REST_OF_VIEW = r",\ the\ (?:target|source)\b(?s:.*)"


def read_input(answer: str, buffers: Collection[str], example: str) -> list[tuple[str, Term]]:
    """Each value with its name, which is empty if the values are just given in order."""
    scanner = Scanner(answer, f"Write an input as in {example}.")
    terms = Terms(scanner, buffers)

    def assignments() -> list[tuple[str, Term]]:
        scanner.take(r"on\ a\ group\ of\ \d+\ lanes,")
        while not scanner.sees(_NAME) and scanner.take(_OPENING):
            pass
        scanner.take(rf"[({{\[](?=\ *{_NAME})")
        names = []
        while name := scanner.take(_NAME):
            names.append(" ".join(name[1].replace(" #", "#").split()).removeprefix("%"))
        if not names:
            return [("", term) for term in terms.several(r",?\ *and|,")]
        # After a name, commas between digits cannot part two values.
        if grouped := scanner.take(r"-?[1-9]\d{0,2}(?:,\d{3})+"):
            term: Term = Atom(grouped[0].replace(",", ""))
        else:
            term = terms.one(is_alone=True)
        if scanner.sees(r",?\ *or"):
            raise InvalidRequest("give one input, and no alternatives.")
        scanner.take(rf"[)}}\]]|{_REST_OF_VIEW}")
        return [(name, term) for name in names]

    return [each for some in scanner.each(assignments, _NAME) for each in some]


def choice_of(term: Term, argument: Argument | None) -> object:
    """The term as a choice of inputs would say it."""
    if argument is None or not isinstance(argument.type, NumberType):
        return _written(term)
    # In an input, braces are an undefined set.
    is_set = isinstance(term, Group) and term.bracket == "{"
    value = value_of(Choice(True, (term,)) if is_set else term, argument.type, Addresses())
    if isinstance(value, OneOf):
        raise InvalidRequest(f"{argument.label} needs a single value here.")
    return value


def _written(term: Term) -> str:
    match term:
        case Atom(text):
            return re.sub("^address ", "", text)
        case Range(low, high):
            return f"{low}..{high}"
        case Pointer(name, elements, bytes):
            return f"&{name}[{elements}]" + (f"{bytes:+}" if bytes else "")
        case Group(_, items):
            return f"[{', '.join(map(_written, items))}]"
    raise InvalidRequest("an element of an input is one number, poison or undef.")
