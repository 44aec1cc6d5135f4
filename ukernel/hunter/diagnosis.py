"""What a fruitless hunt has left untested: the lines of a pass that never ran, and why not.

The reasons come from the source of the pass. Some tests can never succeed, as one for an op that
does not exist. For any other line, we name the test that stood in its way.
"""

import ast
import linecache
from collections import defaultdict
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from types import CodeType

from ukernel.dialects.common.comparisons import PREDICATES
from ukernel.hunter.observer import Observer, is_built_in
from ukernel.hunter.vocabulary import BINARY, CASTS
from ukernel.ir.registry import all_ops
from ukernel.records import record

_OPERANDS = dict.fromkeys((*BINARY, "icmp"), 2) | dict.fromkeys((*CASTS, "freeze"), 1)
_OPERANDS["select"] = 3


@record
class SourceLine:
    number: int
    text: str
    # None if it holds no code of its own, as a comment does.
    has_run: bool | None


@record
class Coverage:
    ran: int
    total: int
    # The functions that a learner wrote, if their source is known.
    listings: list[list[SourceLine]]
    # Sentences, with code between backticks.
    reasons: list[str]


def coverage_of(observer: Observer, *, has_fired: bool) -> Coverage:
    ran = total = 0
    listings, reasons = [], []
    by_file: dict[str, list[CodeType]] = defaultdict(list)
    for code in observer.code.functions:
        by_file[code.co_filename].append(code)
    for file, functions in by_file.items():
        lines = set().union(*map(_lines_in, functions))
        places = set().union(*map(observer.places_run, functions))
        run = lines & {line for line, _ in places}
        ran, total = ran + len(run), total + len(lines)
        if is_built_in(functions[0]):
            continue
        source = linecache.getlines(file)
        if not (definitions := _definitions(source, functions)):
            reasons += [f"Line {number} never ran." for number in sorted(lines - run)]
        for node in definitions:
            numbers = range(node.lineno, (node.end_lineno or node.lineno) + 1)
            states = {n: n in run if n in lines else None for n in numbers}
            listings.append([SourceLine(n, source[n - 1].rstrip(), states[n]) for n in numbers])
            mistakes = dict(_mistakes(node))
            reasons += [f"Line {n}: {mistake}" for n, mistake in sorted(mistakes.items())]
            reasons += [why for n, why in _obstacles(node, lines, places) if n not in mistakes]
    own = [code for code in observer.code.functions if not is_built_in(code)]
    if own and (not has_fired or ran < total):
        said, names = " ".join(reasons), "_".join(code.co_name for code in own).split("_")
        words = (w for w in observer.code.words if isinstance(w, str) and w not in names)
        reasons[:0] = _misspellings(word for word in words if f'"{word}"' not in said)
    return Coverage(ran, total, listings, list(dict.fromkeys(reasons)))


def _lines_in(code: CodeType) -> set[int]:
    """The first line of a `def` runs when the function is made, and not when it is called."""
    lines = {number for _, _, number in code.co_lines() if number}
    return lines if code.co_name.startswith("<") else lines - {code.co_firstlineno} or lines


_Definition = ast.FunctionDef | ast.Lambda


def _definitions(source: list[str], functions: list[CodeType]) -> list[_Definition]:
    """Those of the functions that stand in no other of them."""
    try:
        tree = ast.parse("".join(source))
    except SyntaxError:
        return []
    wanted = {(code.co_firstlineno, code.co_name) for code in functions}

    def within(node: ast.AST) -> Iterator[_Definition]:
        if isinstance(node, _Definition):
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            if (first, getattr(node, "name", "<lambda>")) in wanted:
                yield node
                return
        for child in ast.iter_child_nodes(node):
            yield from within(child)

    return list(within(tree))


def _obstacles(
    function: _Definition, lines: set[int], places: set[tuple[int, int]]
) -> Iterator[tuple[int, str]]:
    """Each test that was made, and that always kept some lines from running."""
    run = {line for line, _ in places}

    def span(nodes: Iterable[ast.stmt | ast.expr | ast.pattern]) -> set[int]:
        return {n for x in nodes for n in range(x.lineno, (x.end_lineno or x.lineno) + 1)} & lines

    def is_cut_off(test: ast.expr | ast.pattern, body: list[ast.stmt]) -> bool:
        return bool(span([test]) & run and span(body) and not span(body) & run)

    if not span([function]) & run and isinstance(function, ast.FunctionDef):
        yield function.lineno, f"`{function.name}` was never called."
    for node in ast.walk(function):
        for block in (getattr(node, name, None) for name in ("body", "orelse")):
            for at, statement in enumerate(block if isinstance(block, list) else ()):
                if isinstance(statement, ast.If):
                    test, rest = statement.test, statement.orelse or block[at + 1 :]  # type: ignore[index]
                    for body, how in ((statement.body, "never"), (rest, "always")):
                        if is_cut_off(test, body):
                            yield (
                                test.lineno,
                                f"The condition on line {test.lineno} was {how} true.",
                            )
        if isinstance(node, ast.For) and is_cut_off(node.iter, node.body):
            yield node.lineno, f"The loop on line {node.lineno} never had anything to go through."
        if isinstance(node, ast.match_case) and is_cut_off(node.pattern, node.body):
            number = node.pattern.lineno
            reason = f"The pattern on line {number} never matched."
            if (guard := node.guard) and any(_is_within(guard, place) for place in places):
                reason = f"The condition on line {guard.lineno} was never true."
            yield number, reason


def _is_within(node: ast.expr, place: tuple[int, int]) -> bool:
    end = node.end_lineno or 0, node.end_col_offset or 0
    return (node.lineno, node.col_offset) <= place < end


def _mistakes(function: _Definition) -> Iterator[tuple[int, str]]:
    """Tests that can never succeed, whatever the program."""
    nodes = list(ast.walk(function))
    patterns = [node for node in nodes if isinstance(node, ast.MatchClass)]
    unsigned = {
        part.name
        for node in patterns
        for part in (node.patterns if _name_of(node.cls) == "Constant" else ())
        if isinstance(part, ast.MatchAs)
    }
    for node in nodes:
        found: Iterable[str] = ()
        if isinstance(node, ast.MatchClass):
            found = _in_pattern(node)
        elif isinstance(node, ast.Compare):
            found = _in_comparison(node, unsigned)
        elif isinstance(node, ast.Match) and isinstance(node.subject, ast.Attribute):
            for case in node.cases:
                wrong = _about(node.subject.attr, _literals(case.pattern))
                yield from ((case.pattern.lineno, mistake) for mistake in wrong)
        yield from ((getattr(node, "lineno", 0), mistake) for mistake in found)


def _in_pattern(node: ast.MatchClass) -> Iterator[str]:
    kind = _name_of(node.cls)
    names = {"Op": ("meaning", "operands"), "Constant": ("number",)}.get(kind, ())
    parts = dict(zip(names, node.patterns, strict=False))
    parts |= dict(zip(node.kwd_attrs, node.kwd_patterns, strict=True))
    for name, part in parts.items() if names else ():
        yield from _about(name, _literals(part))
        for number in _literals(part) if name == "number" else ():
            if isinstance(number, int) and number < 0:
                yield (
                    f"`Constant({number})` never matches, since it reads a constant as unsigned. "
                    f"Write `Constant(signed={number})`."
                )
    if isinstance(operands := parts.get("operands"), ast.MatchSequence):
        for number in (each for part in operands.patterns for each in _literals(part)):
            keyword = "signed=" * (isinstance(number, int) and number < 0)
            yield f"an operand is a value, not a number. Write `Constant({keyword}{number})`."
        given = len(operands.patterns)
        is_open = any(isinstance(part, ast.MatchStar) for part in operands.patterns)
        for meaning in _literals(parts["meaning"]) if "meaning" in parts and not is_open else ():
            if (count := _OPERANDS.get(str(meaning), given)) != given:
                example = ("(x,)", "(x, y)", "(c, x, y)")[count - 1]
                predicate = ', predicate="eq"' * (meaning == "icmp")
                yield (
                    f"the pattern has the wrong number of operands. Write "
                    f'`Op("{meaning}", {example}{predicate})`.'
                )


def _in_comparison(node: ast.Compare, unsigned: set[str | None]) -> Iterator[str]:
    left, right = node.left, node.comparators[0]
    for subject, other in ((left, right), (right, left)):
        if isinstance(subject, ast.Attribute):
            yield from _about(subject.attr, _literals(other))
    is_number = isinstance(left, ast.Attribute) and left.attr == "number"
    if is_number or (isinstance(left, ast.Name) and left.id in unsigned):
        numbers = [each for each in _literals(right) if isinstance(each, int)]
        least = isinstance(node.ops[0], ast.Lt)
        if any(number < least for number in numbers):
            cure = ast.unparse(left).removesuffix("number") + "signed"
            cure = cure if is_number else f"Constant(signed={ast.unparse(left)})"
            yield f"`{ast.unparse(left)}` is unsigned, and so never negative. Write `{cure}`."


def _about(attribute: str, literals: Iterable[object]) -> Iterator[str]:
    """What is wrong with looking for these words in that attribute of an op."""
    for word in (each for each in literals if isinstance(each, str)):
        if attribute == "meaning" or (attribute == "name" and _nearest(word, _meanings(), 0.7)):
            yield from filter(None, [_no_such_op(word)])
        known = _predicates() if attribute == "predicate" else _flags()
        if attribute in ("predicate", "flags") and word not in known:
            noun = attribute.removesuffix("s")
            yield f'there is no {noun} `"{word}"`.{_offer(_nearest(word, known, 0.5))}'


def _no_such_op(word: str) -> str | None:
    if word in _meanings():
        return None
    if word == "phi":
        return 'there is no op `"phi"`. A phi is one of the `arguments` of its block.'
    spelled = (op for name, op in all_ops().items() if word in (name, name.rpartition(".")[2]))
    if op := next(spelled, None):
        return f'an op goes by its meaning, so for `"{word}"` write `"{op.meaning.name}"`.'
    return f'there is no op `"{word}"`.{_offer(_nearest(word.lower(), _meanings(), 0.6))}'


def _misspellings(words: Iterable[str]) -> list[str]:
    """For a word in a table or in a call of a helper, of which we cannot tell what it is for."""
    known = {*_meanings(), *all_ops(), *_predicates(), *_flags()}
    near = ((w, _nearest(w, _meanings(), 0.8)) for w in words if w not in known and w.isalnum())
    return [f'There is no op `"{word}"`.{_offer(meant)}' for word, meant in near if meant]


def _meanings() -> list[str]:
    return sorted({op.meaning.name for op in all_ops().values()})


def _flags() -> list[str]:
    return sorted({flag for op in all_ops().values() for flag in op.flags})


def _predicates() -> list[str]:
    on_floats = [order + test for order in "ou" for test in ("eq", "ne", "lt", "le", "gt", "ge")]
    return [*PREDICATES, *on_floats, "ord", "uno", "true", "false"]


def _nearest(word: str, known: list[str], cutoff: float) -> str | None:
    return next(iter(get_close_matches(word, known, 1, cutoff)), None)


def _offer(word: str | None) -> str:
    return f' Did you mean `"{word}"`?' if word else ""


def _name_of(node: ast.expr) -> str:
    return ast.unparse(node).rpartition(".")[2]


def _literals(node: ast.AST) -> list[object]:
    """The values that a pattern or an expression lists, if it is made of literals alone."""
    match node:
        case ast.MatchOr(parts) | ast.Tuple(parts) | ast.List(parts) | ast.Set(parts):
            return [each for part in parts for each in _literals(part)]
        case ast.MatchAs(ast.pattern() as inner) | ast.MatchValue(inner):
            return _literals(inner)
        case ast.Constant(value):
            return [value]
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
            return [-number]
    return []
