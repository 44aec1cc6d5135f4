r"""Reads a predicted set of behaviors, such as "print(1), then returns one of {0, 1}".

    behavior = { event [ "," | ";" | "then" ] } ending { "or" ending }
    event    = name "(" terms ")" [ "with" memory ] | "prints" (terms | string)
    ending   = [ "returns" ] terms [ "leaving" memory ] | "UB" | "aborts" [ string ]
             | "exits" term | "runs forever" | "repeats forever" { event }
    memory   = name "=" term { "and" name "=" term }

First the whole answer is parsed, and only then are its terms read at their types.
"""

from __future__ import annotations

import re
from codecs import escape_decode
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import field, replace
from itertools import product
from math import prod

from ukernel.course.reading.scanner import Impossible, Scanner
from ukernel.course.reading.terms import UB, Atom, Group, Term, Terms
from ukernel.course.reading.values import MOST_LISTED, alternatives, value_of
from ukernel.ir import types as ir
from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.records import record
from ukernel.semantics import output, values
from ukernel.semantics.behaviors import (
    PRINT_TEXT,
    Aborts,
    Behavior,
    Ending,
    Event,
    Returns,
    RunsForever,
    UndefinedBehavior,
    endless,
)
from ukernel.semantics.numbers import Numbers

_ADVICE = (
    'Write a behavior on each line, such as "returns 3", "returns one of {0, 2..5}", '
    '"returns poison", "print(1), then returns" or "undefined behavior".'
)
_HEADING = r""".*\b(?:has|set\ of)\ [\d,]+\ behaviors?\b.*\n|behaviors\ of\ @.*\n|input\s+behaviors
    |%\w+\ =\ .*?\ {3}"""
_SUBJECT = r"""answer:?|it(?:'s)?|this|@[\w.]+(?=\ [a-z])|the\ (?:function|program|call|lanes)
    |can|may|will|always|only|just|first|simply|finally|then|either(?=\ [a-z])"""
_RETURNS = r"return(?:s|ing)?|ret|gives|yields|(?:the\ )?(?:result|answer)\ (?:is|=)|%r\ ?=|->|=>"
_HAS = r"(?:has|have|hits?|is|causes?|triggers?|invokes?|reaches|ends\ (?:in|with)|results\ in)\ "
_PRINTS = r"(?:vector\.)?print(?:s|ing|ed)?|outputs?|writes"
_ABORTS = r"abort(?:s|ed)?|traps?"
_FOREVER = r"""(?:∞\ ?)?(?:(?:runs?|loops?|repeats?)\ forever|(?:an\ )?(?:infinite|endless)\ loop
    |never\ (?:ends|terminates)|does\ not\ terminate|diverges|hangs)|∞"""
# A function of one's own may be called exit or abort, and come back.
_ENDING = rf"""{_RETURNS}|(?:{_HAS})?(?:{UB})|{_FOREVER}|never\ returns
    |(?:{_ABORTS}|exits?)(?!\([^()]*\),)"""
_CALL = r"(?:calls?\ (?:void\ )?)?@?([a-z_][\w.]*)\ ?(?=\()"
_STRING = r""""((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'(?!\w)"""
_THEN = r"(?:[,;.\ ]|→|->|=>|(?:and|then|next|followed\ by)\b)*"
_NAME = r"([%@]?[\w.$]+)(?:\[\])?\ *(?:==?|:|is|holds)"

_Memory = Mapping[str, Term]


@record
class _Call:
    callee: str
    arguments: Sequence[Term]
    memory: _Memory = field(default_factory=dict)
    lanes: Sequence[int | None] = (None,)


@record
class _Return:
    # Each alternative has its terms. There are none if no value is given.
    results: Sequence[Sequence[Term]]
    memory: _Memory


@record
class _Repeat:
    cycle: Sequence[_Call]


_UNDEFINED = UndefinedBehavior(values.Cause(""))
_NEVER_RETURNS = replace(_UNDEFINED, after_noreturn=True)
_Said = tuple[Sequence[_Call], _Return | _Repeat | Ending]


@record
class BehaviorReader:
    """Knows the types of the results, of each callee's arguments, and of what memory is left."""

    results: Sequence[ir.Type]
    # A callee such as vector.print may be given several types.
    callees: Mapping[str, Collection[tuple[ir.Type, ...]]]
    # What is left in memory, and what callees find there.
    memory: Mapping[str, ir.Type] = field(default_factory=dict)
    shared: Mapping[str, ir.Type] = field(default_factory=dict)
    addresses: values.Addresses = field(default_factory=values.Addresses)
    # What "aborts" means when no message follows.
    message: str = "trap"
    # What follows the number in "prints 7", if the program writes text.
    line_end: str = ""

    @staticmethod
    def of(results: Sequence[ir.Type], actual: Collection[Behavior]) -> BehaviorReader:
        """From the real behaviors it learns only types and names, never values."""
        returns = [b.ending for b in actual if isinstance(b.ending, Returns)]
        events = [event for behavior in actual for event in behavior._all_events()]
        callees: dict[str, dict[tuple[ir.Type, ...], None]] = {}
        for event in events:
            callees.setdefault(event.callee, {})[tuple(map(_type_of, event.arguments))] = None
        left = [(name, _type_of(value)) for ending in returns for name, value in ending.memory]
        data = [datum for each in (*events, *returns) for datum in each._data]  # type: ignore[attr-defined]
        addresses = [datum._addresses for datum in data if isinstance(datum, values.Aggregate)]
        messages = {b.ending.message for b in actual if isinstance(b.ending, Aborts)}
        return BehaviorReader(
            results,
            callees,
            dict(left) | {name: type for name, type in left if type != values.FREED},
            {name: _type_of(value) for event in events for name, value in event.memory},
            max(addresses, key=lambda each: len(each.buffers), default=values.Addresses()),
            messages.pop() if len(messages) == 1 else "trap",
            "\n" * any(behavior.stdout.endswith("\n") for behavior in actual),
        )

    def read(self, answer: str) -> list[Behavior]:
        """The behaviors as they are written, so one may hold a "one of"."""
        # Below the behaviors, a view may show the output once more.
        scanner = Scanner(answer.partition("Its output:")[0], _ADVICE)
        parser = _Parser(scanner, Terms(scanner, dict(self.addresses.buffers)), self)
        said = scanner.each(parser.behaviors, rf"{_ENDING}|{_PRINTS}|{_CALL}|-?\d+(?!\ +[-+*a-z])")
        return list(dict.fromkeys(b for some in said for s in some for b in self._behaviors(*s)))

    def _behaviors(
        self, calls: Sequence[_Call], ending: _Return | _Repeat | Ending
    ) -> Iterator[Behavior]:
        events = self._events(calls)
        if isinstance(ending, _Repeat):
            yield endless(events, self._events(ending.cycle))
        elif isinstance(ending, _Return):
            for terms in self._alternatives(ending.results):
                if list(terms) == [Atom("ub")]:
                    yield Behavior(events, _UNDEFINED)
                else:
                    yield Behavior(events, Returns(self._results(terms), self._left(ending.memory)))
        else:
            yield Behavior(events, ending)

    def _alternatives(self, said: Sequence[Sequence[Term]]) -> Iterator[Sequence[Term]]:
        """The terms of each result, for each way in which the function is said to return."""
        for terms in said or [[]]:
            if len(self.results) != 1 or not terms:
                match terms:
                    case [Group(_, items)] if len(items) == len(self.results):
                        yield items
                    case _:
                        yield terms
            elif isinstance(self.results[0], values.PerLane) and isinstance(terms[0], Atom):
                yield terms if terms[0] == Atom("ub") else [Group("(", tuple(terms))]
            else:
                yield from ([each] for each in alternatives(terms, self.results[0]))

    def _results(self, terms: Sequence[Term]) -> tuple[values.Datum, ...]:
        if terms and not self.results:
            raise InvalidRequest(
                "the function returns no value. Write a behavior such as: print(1), then returns."
            )
        if not terms and self.results:
            raise InvalidRequest("say which value the function returns.")
        return self._values(terms, self.results, "the function returns")

    def _values(
        self, terms: Sequence[Term], types: Sequence[ir.Type], whose: str
    ) -> tuple[values.Datum, ...]:
        if len(terms) != len(types):
            raise InvalidRequest(f"{whose} {len(types)} values, not {len(terms)}.")
        return tuple(value_of(*each, self.addresses) for each in zip(terms, types, strict=True))

    def _events(self, calls: Sequence[_Call]) -> tuple[Event, ...]:
        return tuple(event for call in calls for event in self._events_of(call))

    def _events_of(self, call: _Call) -> list[Event]:
        if not call.arguments and (written := output.written_by(call.callee)):
            return _writing(*written)
        if call.callee.startswith(PRINT_TEXT):
            return [Event(call.callee, (), lane=lane) for lane in call.lanes]
        # "print" will do for "vector.print".
        names = {name.rpartition(".")[2].lower(): name for name in self.callees}
        callee = call.callee if call.callee in self.callees else names.get(call.callee.lower())
        if callee is None and call.callee == "print" and any(map(output.written_by, self.callees)):
            texts = [each.text for each in call.arguments if isinstance(each, Atom)]
            return _writing("stdout", " ".join(texts) + self.line_end)
        if callee is None:
            name = "print" if output.written_by(call.callee) else call.callee
            known = [each for each in names if not output.written_by(each)]
            hint = suggestion(name, known) if name not in ("print", "exit") else None
            if hint is None:
                raise Impossible(f"no execution calls {name}.")
            raise InvalidRequest(f'"{name}" was not understood.{hint or f" {_ADVICE}"}')
        *others, last = self.callees[callee]
        memory = self._named(call.memory, self.shared)
        for types in others:
            with suppress(InvalidRequest):
                return self._calls(replace(call, callee=callee), types, memory)
        return self._calls(replace(call, callee=callee), last, memory)

    def _calls(
        self, call: _Call, types: Sequence[ir.Type], memory: tuple[tuple[str, values.Datum], ...]
    ) -> list[Event]:
        """Where a callee takes one value, "prints 1 and 2" is two calls."""
        repeated = [[term] for term in call.arguments] if len(types) == 1 else []
        whose = f"{call.callee} takes"
        return [
            Event(call.callee, self._values(terms, types, whose), lane=lane, memory=memory)
            for terms in repeated or [list(call.arguments)]
            for lane in call.lanes
        ]

    def _left(self, said: _Memory) -> tuple[tuple[str, values.Datum], ...]:
        if list(said) == [""] and len(self.memory) == 1:
            said = dict.fromkeys(self.memory, said[""])
        left = self._named(said, self.memory)
        if len(left) < len(self.memory):
            wanted = " and ".join(f"{each} = …" for each in self.memory)
            raise InvalidRequest(f'say what is left in memory too: add ", leaving {wanted}".')
        return left

    def _named(
        self, said: _Memory, types: Mapping[str, ir.Type]
    ) -> tuple[tuple[str, values.Datum], ...]:
        terms = {name.strip("%@[]").lower(): term for name, term in said.items()}
        found = tuple(
            (name, value_of(terms.pop(bare), type, self.addresses))
            for name, type in types.items()
            if (bare := name.strip("%@[]").lower()) in terms
        )
        for name in terms:
            raise InvalidRequest(f"no execution returns and leaves something in {name}.")
        return found


@record
class _Parser:
    scanner: Scanner
    terms: Terms
    reader: BehaviorReader

    def behaviors(self) -> list[_Said]:
        """Those that begin with the same events."""
        scanner = self.scanner
        while scanner.take(_HEADING):
            scanner.take(r"\n*")
        calls = self._calls()
        may_just_end = calls and not self.reader.results and not scanner.sees(_ENDING)
        if may_just_end and scanner.sees(rf"[\n;,.(]|\Z|or|{_PRINTS}"):
            return [(calls, _Return([], {}))]
        endings = [self._ending()]
        while (other := scanner.attempt(self._other_ending)) is not None:
            endings.append(other)
        return [([*calls, *more], ending) for more, ending in endings]

    def _other_ending(self) -> _Said:
        self.scanner.skip_remarks()
        is_aside = self.scanner.take(r"\(")
        self.scanner.need("or")
        ending = self._ending()
        self.scanner.need(r"\)" if is_aside else "")
        return ending

    def _calls(self) -> list[_Call]:
        """The events up to the ending. Semicolons and line ends may also part two behaviors."""
        scanner, calls, is_joined = self.scanner, list[_Call](), False
        while call := self._call():
            calls.append(call)
            if scanner.take(r"in(?=\ lane)"):
                lanes = self.terms.lanes()
                calls = [replace(c, lanes=lanes) if c.lanes == (None,) else c for c in calls]
            end, gap = scanner.at, scanner.need(_THEN)[0]
            if scanner.sees(r"\n") and self._goes_on(gap):
                scanner.need(rf"\n+{_THEN}")
            is_event = scanner.sees(_PRINTS) and calls[-1].lanes == (None,)
            if gap.strip() == ";" and is_joined and is_event:
                scanner.at = end
                break
            if not re.search("[a-z]", gap) and not scanner.sees(
                rf"{_SUBJECT}|{_ENDING}|{_CALL}|{_PRINTS}"
            ):
                scanner.at = end if ";" in gap or "." in gap else scanner.at
                break
            is_joined |= ";" not in gap
        return calls

    def _goes_on(self, gap: str) -> bool:
        """Whether the next line continues this one, as when each step has a line to itself."""
        steps = rf"(?:\n+\ *(?:then\ )?(?:{_PRINTS})[^\n,;]*,?)*\n+\ *(?:then\ |{_ENDING})\b"
        return bool(self.reader.results or gap.strip(" .") or self.scanner.sees(steps))

    def _call(self) -> _Call | None:
        scanner = self.scanner
        while scanner.take(_SUBJECT):
            pass
        if scanner.sees(_ENDING) or scanner.sees(r"(?:one|any)[-_]?of|either|poison|undef"):
            return None
        if text := scanner.take(r'print\("(?:[^"\\\n]|\\.)*"\)'):
            return _Call(text[0], [])
        if scanner.take(rf"(?:{_PRINTS})(?!\()"):
            return self._printed()
        if not (name := scanner.take(rf"{_CALL}|(print)s(?=\()")):
            return None
        scanner.need(r"\(")
        callee = re.sub("(?i)^prints?$", "print", name[1] or name[2])
        is_alone = all(len(types) == 1 for types in self.reader.callees.get(callee, ()))
        arguments = [] if scanner.sees(r"\)") else self.terms.several(",", is_alone=is_alone)
        scanner.need(r"\)")
        return _Call(callee, arguments, self._memory() if scanner.take("with") else {})

    def _printed(self) -> _Call:
        scanner = self.scanner
        scanner.take(":")
        writes_text = any(map(output.written_by, self.reader.callees))
        if not writes_text and (number := scanner.take(r"""["'](-?\d+)["']""")):
            return _Call("print", [Atom(number[1])])
        if said := scanner.take(_STRING):
            stream = "stderr" if scanner.take(r"(?:on|to)\ stderr") else "stdout"
            scanner.take(r"(?:on|to)\ stdout")
            return _Call(output.writing(stream, _bytes_in(said[said.lastindex or 1])), [])
        printed = self.terms.several(r",?\ *(?:and\ then|and|then)|,", is_alone=True)
        # In "prints 1, UB", the last word is the ending.
        if printed[1:] and printed[-1] == Atom("ub"):
            *_, last = re.finditer(f"(?ix){UB}", scanner.text[: scanner.at])
            scanner.at, printed = last.start(), printed[:-1]
        if conversion := scanner.take(r"as\ (%[-+\ \#\d.]*[a-z])"):
            return _Call(output.writing("stdout", conversion[1]), printed)
        return _Call("print", printed)

    def _ending(self) -> _Said:
        """With the call to `exit` that it may imply."""
        scanner = self.scanner
        while scanner.take(_SUBJECT):
            pass
        if scanner.take(rf"(?:{_HAS})?(?:{UB})"):
            scanner.take(r"(?::|(?:at|on|from|by|in)\b)(?:(?!,?\ or\ )[^;\n])*")
            return [], _UNDEFINED
        if scanner.take(r"never\ returns"):
            return [], _NEVER_RETURNS
        if scanner.take(_ABORTS):
            scanner.take(r"\(\)|(?:with\ )?(?:the\ )?message|with(?:\ an\ error)?|:")
            said = scanner.take(_STRING)
            return [], Aborts(said[said.lastindex or 1] if said else self.reader.message)
        if scanner.take(_FOREVER):
            cycle = self._calls()
            if scanner.take(r"undefined\ behavior\ under\ willreturn"):
                return [], RunsForever(self.reader._events(cycle), must_unwind=True)
            return [], _Repeat(cycle)
        if scanner.take(r"exits?(?:\ with)?(?:\ (?:exit\ )?(?:status|code))?"):
            return [_Call("exit", [self.terms.one(is_alone=True)])], _NEVER_RETURNS
        return [], self._return()

    def _return(self) -> _Return:
        scanner, reader = self.scanner, self.reader
        is_said = scanner.take(rf"(?:{_RETURNS}):?")
        results: list[list[Term]] = []
        if not is_said and not reader.results and reader.memory:
            scanner.take("leaving|leaves")
            return _Return([], self._memory() if scanner.sees(_NAME) else {"": self.terms.one()})
        is_bare = scanner.take(r"void|nothing|normally|\(\)") or scanner.sees(
            r"[\n,;.](?!\d)|\Z|or|and|leaving|with" + r"|\(" * (not reader.results)
        )
        if not is_said or not is_bare:
            is_alone, between = len(reader.results) == 1, r",?\ *and|[,|]"
            results.append(self.terms.several(between, is_alone=is_alone))
            while more := scanner.attempt(
                lambda: scanner.need(r",?\ *or") and self.terms.several(between, is_alone=is_alone)
            ):
                results.append(more)
        has_memory = scanner.take(r",?\ *(?:and\ )?(?:leaving|leaves|with)") or scanner.take(
            rf"(?:[,;]|and)\ *(?={_NAME})" if reader.memory else "(?!)"
        )
        if has_memory and not scanner.sees(_NAME):
            return _Return(results, {"": self.terms.one()})
        return _Return(results, self._memory() if has_memory else {})

    def _memory(self) -> _Memory:
        found = {self.scanner.need(_NAME)[1]: self.terms.one()}
        while name := self.scanner.take(rf"(?:,?\ *and|,)\ *{_NAME}"):
            found[name[1]] = self.terms.one()
        return found


def _bytes_in(string: str) -> str:
    """A character for each byte of a string in C."""
    try:
        return escape_decode(string.encode(errors="replace"))[0].decode("latin-1")
    except ValueError:
        raise InvalidRequest(f'a backslash in "{string}" begins no escape.') from None


def _writing(stream: str, text: str) -> list[Event]:
    return [Event(output.writing(stream, byte), ()) for byte in text]


def _type_of(value: values.Datum) -> ir.Type:
    if isinstance(value, values.Aggregate):
        return value.type
    return (ir.FloatType if value.is_float else ir.IntegerType)(values.width_of(value))


def is_listable(behavior: Behavior) -> bool:
    counts = (s.numbers.count for s in behavior._scalars() if isinstance(s, values.OneOf))
    return prod(counts) <= MOST_LISTED


def spelled_out(behaviors: Iterable[Behavior]) -> Iterator[Behavior]:
    """Each behavior that a "one of" stands for."""
    for behavior in behaviors:
        if not is_listable(behavior):
            raise Impossible("that is far more behaviors than this program has.")
        for scalars in product(*map(_each_of, behavior._scalars())):
            one = behavior._with_scalars(scalars)
            yield replace(one, events=tuple(e for event in one.events for e in _as_bytes(event)))


def _each_of(value: values.Scalar) -> Sequence[values.Scalar]:
    if not isinstance(value, values.OneOf):
        return [value]
    return [values.from_numbers(Numbers.of(value.numbers.width, [n])) for n in value.numbers]


def _as_bytes(event: Event) -> list[Event]:
    """A printed number that was one of several is now known, and so are its digits."""
    numbers = [each for each in event.arguments if isinstance(each, values.Number)]
    written = output.written_by(event.callee)
    if written and numbers and len(numbers) == len(event.arguments):
        return _writing(written[0], output.rendered(written[1], numbers))
    return [event]
