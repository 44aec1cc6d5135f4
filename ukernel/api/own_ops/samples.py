"""Small programs that each run a user's op once, found from its types.

They are its specimens: `%audit` runs them, `%help` shows one, and the hunter starts from them.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import islice, product
from typing import Any

from ukernel import syntax
from ukernel.analysis.verifier import verify
from ukernel.api.own_ops.formats import OwnFormat
from ukernel.api.own_ops.signatures import ANY_SHAPE, FLOAT, Bindings, Signature
from ukernel.engines.executable import Executable
from ukernel.hunter.sketch import Sketch
from ukernel.ir.errors import InvalidProgram, InvalidRequest, NotModeled
from ukernel.ir.nodes import Module
from ukernel.ir.registry import Definition, Language
from ukernel.ir.types import I1, FloatType, IntegerType, VectorType
from ukernel.semantics.settings import Semantics

_MOST_TRIES = 300
Attributes = Mapping[str, Hashable]


def derive_specimens(definition: Definition) -> list[str]:
    """Raises the first mistake in the user's function, unless that runs for some other types."""
    form: OwnFormat = definition.form
    usual = {name: each.samples[0] for name, each in form.attributes.items()}
    variants = [usual] + [
        usual | {name: value}
        for name, each in form.attributes.items()
        for value in each.samples[1:]
    ]
    mistakes: list[InvalidRequest] = []

    def tried(bound: Bindings, extra: int, attributes: Attributes) -> str | None:
        try:
            return _specimen(definition, bound, extra, attributes)
        except InvalidRequest as mistake:
            mistakes.append(mistake)
            return None

    extras = (1, 2, 0) if form.types.is_variadic else (1,)
    for bound, extra in islice(product(_bindings(form.types), extras), _MOST_TRIES):
        # At one bit, a condition passes for a number, which would hide that very mistake.
        if mistakes and I1 in bound.values():
            continue
        found = {text: each for each in variants if (text := tried(bound, extra, each))}
        if found:
            first = next(iter(found.values()))
            others = (tried(other, extra, first) for other in _relatives(form.types, bound))
            return list(dict.fromkeys([*found, *filter(None, others)]))
        if len(mistakes) > 4 * len(variants) + 20:
            break
    if mistakes:
        raise mistakes[0]
    return []


def _bindings(types: Signature) -> Iterator[Bindings]:
    """The smallest come first, so that the audit can run every input."""
    is_shaped = any(each.kind for each in types.patterns)
    widths = (2, 4, 8, 32, 1, 16, 64) if is_shaped else (4, 8, 2, 32, 1, 16, 64)
    choices: dict[str, Sequence[Any]] = {}
    for pattern in types.patterns:
        if pattern.element == FLOAT:
            choices[FLOAT] = [FloatType(32), FloatType(64)]
        elif pattern.element.isupper():
            choices[pattern.element] = [IntegerType(width) for width in widths]
        for word in pattern.sizes:
            if word in pattern.variables:
                choices[word] = [(2,), (2, 2)] if word == ANY_SHAPE else (2, 4, 1, 3, 8)
    places = islice(product(*(range(len(each)) for each in choices.values())), 20_000)
    for chosen in sorted(places, key=sum):
        yield {name: choices[name][at] for name, at in zip(choices, chosen, strict=True)}


def _relatives(types: Signature, bound: Bindings) -> Iterator[Bindings]:
    """Instances that may go wrong where the first does not: wider ones, and dynamic sizes."""
    if types.is_scalar and len(types.operands) <= 2:
        yield {name: IntegerType(8) if t == IntegerType(4) else t for name, t in bound.items()}
    fixed = {word for each in types.patterns if each.kind == "vector" for word in each.sizes}
    sizes = {word for each in types.patterns for word in each.sizes if word in bound} - fixed
    if sizes:
        yield bound | {w: (None,) * len(bound[w]) if w == ANY_SHAPE else None for w in sizes}


def _specimen(
    definition: Definition, bound: Bindings, extra: int, attributes: Attributes
) -> str | None:
    """None if the op's rules refuse these types. `extra` counts its variadic operands."""
    form: OwnFormat = definition.form
    names = list(form.names)
    if form.types.is_variadic:
        names[-1:] = [f"{names[-1]}{at}" for at in range(extra)]
    operand_types = [each.filled(bound) for each in form.types.operands_for(len(names))]
    result_types = [each.filled(bound) for each in form.types.results]
    if any(isinstance(t, VectorType) and not all(t.shape) for t in operand_types + result_types):
        return None
    sketch = Sketch(Module(Language.MLIR))
    given = {name: value for name, value in attributes.items() if value is not None}
    op = sketch.add(definition, [*map(sketch.argument, names, operand_types)], result_types, given)
    for at, result in enumerate(op.results):
        result.name = "r" * (1 + ("r" in names)) + (str(at) if op.results[1:] else "")
    try:
        definition.meaning.type_rule(op)
        text = sketch.finish(*op.results)
        Executable(sketch.function, Semantics())
    except (InvalidProgram, NotModeled):
        return None
    try:
        verify(syntax.read(text))
    except (InvalidProgram, NotModeled) as error:
        line = text.split("\n")[1].strip()
        raise FormatFault(
            f"the format prints `{line}`, and cannot read that back: {error.message}"
        ) from None
    return text


class FormatFault(Exception):
    """Unlike a mistake in the meaning, it has no line yet, and other types would not help."""
