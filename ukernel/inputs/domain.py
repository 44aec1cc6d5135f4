"""A *domain* is the set of inputs that a function is run on.

By default that is all that its attributes allow. A user may narrow it, as with "x=0..3 no-undef".
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import isnan, prod
from typing import TypeGuard

from ukernel.analysis.memory.globals import returnable_strings
from ukernel.inputs.arguments import Argument, CompoundArgument, Special, label
from ukernel.inputs.buffers import Buffer, buffers_of, local_element
from ukernel.inputs.choices import InputChoice, chosen, chosen_one, read_choice
from ukernel.inputs.chosen_callees import ChosenCallees, is_about_a_call, is_effect
from ukernel.inputs.defaults import Defaults
from ukernel.inputs.process import NO_PROCESS, Process, is_text, process_of
from ukernel.ir.errors import InvalidRequest, NotModeled, source_of, suggestion
from ukernel.ir.floats import nan
from ukernel.ir.nodes import Constant, Function
from ukernel.ir.types import I8, POINTER, IntegerType, TensorType, Type, as_signed, holds_pointers
from ukernel.records import record
from ukernel.semantics.callee_scripts import Script
from ukernel.semantics.settings import Semantics
from ukernel.semantics.values import Aggregate, Datum, Float, Number, Undefined, scalars_of

# Tables have an axis for each, and NumPy allows 64.
_MOST_ARGUMENTS = 60


@record
class Domain:
    """Every combination of the arguments' values, and the surroundings that they share."""

    arguments: tuple[Argument, ...]
    # Numbers are shown, and count as small, by their two's complement reading.
    signed: bool = False
    chosen_by_user: bool = False
    # The names of the function's own arguments. The domain also has some for the buffers.
    parameters: tuple[str, ...] = ()
    buffers: tuple[Buffer, ...] = ()
    # The string literals that a result may point into.
    strings: tuple[bytes, ...] = ()
    # If not 0, a behavior shows the address of each new memref that it returns, modulo this.
    alignment: int = 0
    # How the unknown functions behave. The domain has arguments for their answers too.
    scripts: tuple[Script, ...] = ()
    # The type as which a behavior shows what a local holds, once that has escaped.
    local_element: Type = I8
    # It holds one counterexample, which fixes the address of each buffer and of the named `locals`.
    # Its events show all the memory that the callee can read.
    is_placed: bool = False
    locals: tuple[tuple[str, int], ...] = ()
    # The inputs that a user named, and the kinds of value that one ruled out everywhere.
    chosen: tuple[str, ...] = ()
    excluded: tuple[Special, ...] = ()
    # The types of the parameters.
    signature: tuple[Type, ...] = ()
    process: Process = NO_PROCESS

    @property
    def is_open(self) -> bool:
        """Whether it has only some of the shapes that the function's types allow."""
        return any(isinstance(each, CompoundArgument) and each.is_open for each in self.arguments)

    @property
    def is_scalar(self) -> bool:
        return not self.buffers and not any(isinstance(a, CompoundArgument) for a in self.arguments)

    @property
    def passed_by_value(self) -> list[Argument]:
        """The function's own arguments, but for those with pointers, memrefs and tensors."""
        own = (each for each in self.arguments if each.name in self.parameters)
        return [a for a in own if not holds_pointers(a.type) and not isinstance(a.type, TensorType)]

    @property
    def size(self) -> int:
        return prod(argument.size for argument in self.arguments)

    def input(self, values: Iterable[Datum]) -> Input:
        return Input(zip((argument.name for argument in self.arguments), values, strict=True))

    def only(self, input: Input) -> Domain:
        return self.with_arguments(a.only(input[a.name]) for a in self.arguments)

    def with_arguments(self, arguments: Iterable[Argument]) -> Domain:
        return replace(self, arguments=tuple(arguments))

    def with_argument(self, new: Argument) -> Domain:
        """With this in place of the argument of the same name."""
        return self.with_arguments(new if old.name == new.name else old for old in self.arguments)

    def with_memrefs_apart(self) -> Domain:
        """Without the inputs in which two memrefs overlap: each is the whole of its own buffer."""
        return self.with_arguments(a for a in self.arguments if not _is_memref(a))

    def magnitude(self, number: int, width: int) -> int:
        """Orders numbers from simple to complicated: 0, 1, -1, 2, -2 if signed."""
        value = as_signed(number, width) if self.signed else number
        return 2 * abs(value) - (value > 0)

    def _magnitude_of(self, number: Number) -> int:
        if not isinstance(number, Float):
            return self.magnitude(number, number.width)
        value = float(number)
        if isnan(value):
            return 4001 + (number != nan(number.width))
        is_small = abs(value) < 1000 and (2 * value).is_integer()
        return int(4 * abs(value)) + (number != abs(value)) if is_small else 4000

    def complexity(self, data: Collection[Datum]) -> tuple[int, int, int, int]:
        """Orders inputs: plain numbers before poison, poison before undef, small before large."""
        values = [scalar for datum in data for scalar in scalars_of(datum)]
        sizes = [self._magnitude_of(value) for value in values if isinstance(value, Number)]
        undefined = sum(isinstance(value, Undefined) for value in values)
        return len(values) - len(sizes), undefined, max(sizes, default=0), sum(sizes)


def domain_of(
    functions: Sequence[Function],
    semantics: Semantics,
    choice: InputChoice = None,
    target: Function | None = None,
    example: object = None,
) -> Domain:
    """The domain of `functions[0]`, narrowed by the user's `choice`.

    The other functions are those that it and the `target` of a check call. They have a say in which
    buffers there are, and in whether numbers are shown as signed. `example` is an input that is
    about to be run, so the domain must have the arguments that it names.
    """
    function = functions[0]
    entries = [function, target] if target else [function]
    choice = choice or about_calls_in(example)
    if isinstance(choice, Input) and choice._domain:
        return _of_counterexample(choice, choice._domain, entries, functions)
    said = {
        n: v
        for each in (example, choice)
        if _is_by_name(each)
        for n, v in read_choice(each)[0].items()
    }
    start = process_of(functions, said, is_check=target is not None)
    buffers = [] if start.is_whole_program else buffers_of(entries, functions)
    has_undef = not takes_no_undef(function) and semantics.undef == "each-use"
    defaults = Defaults(functions, buffers, start)
    placed = {name for name, value in said.items() if "&" in str(value)}
    arguments = {
        argument.name: argument if has_undef else argument.without(Undefined)
        for argument in defaults.arguments()
        if not _is_memref(argument) or argument.size > 1 or argument.name in placed
    }
    if len(arguments) > _MOST_ARGUMENTS:
        message = f"a function with more than {_MOST_ARGUMENTS} inputs is not modeled."
        raise NotModeled(message, function.position)
    named, excluded = _named(choice, arguments), read_choice(choice)[1]
    scripts = defaults.scripts
    if about_calls := [n for n in named if n not in arguments and is_about_a_call(n)]:
        others = ChosenCallees(functions, buffers, scripts, is_check=target is not None)
        for name in sorted(about_calls, key=is_effect):
            others.add(name, named[name], arguments)
        scripts = others.scripts
        if len(arguments) > _MOST_ARGUMENTS:
            raise InvalidRequest(f"there can be at most {_MOST_ARGUMENTS} inputs.")
    for name, values in named.items():
        if is_effect(name) or name in start.chosen:
            continue
        if name not in arguments:
            names = list(map(label, arguments))
            hint = suggestion(label(name), names) or f" It takes {', '.join(names) or 'none'}."
            raise InvalidRequest(f"{function} has no argument {label(name)}.{hint}")
        arguments[name] = chosen(arguments[name], values)
    for kind in excluded:
        arguments = {name: argument.without(kind) for name, argument in arguments.items()}
    for argument in arguments.values():
        if not argument.size:
            raise InvalidRequest(f"no value is left for {argument.label}.")
        if semantics.undef != "each-use" and argument != argument.without(Undefined):
            raise InvalidRequest(f"no argument can be undefined when {semantics}.")
    return Domain(
        tuple(arguments.values()),
        signed=_reads_as_signed(functions)
        or any(script.runs_out for script in scripts)
        or "-" in str([v for n, v in named.items() if n not in start.chosen]),
        chosen_by_user=bool(named or excluded),
        parameters=() if start.command_line else tuple(str(v.name) for v in function.arguments),
        buffers=tuple(buffers),
        strings=() if semantics.undef == "frozen" else returnable_strings(functions),
        alignment=_alignment_at_stake(functions) if target else 0,
        scripts=scripts,
        local_element=local_element(functions),
        chosen=tuple(named),
        excluded=tuple(excluded),
        signature=tuple(function.argument_types),
        process=start,
    )


def _of_counterexample(
    choice: Input, domain: Domain, entries: Sequence[Function], functions: Sequence[Function]
) -> Domain:
    """A counterexample brings its own domain. It fits any function with the same interface."""
    function, variables = entries[0], {each.symbol for each in domain.buffers}
    buffers = [] if domain.process.is_whole_program else buffers_of(entries, functions)
    declared = {**function.module.globals, **function.module.provided} if function.module else {}
    if (
        domain.signature != tuple(function.argument_types)
        or any(each.symbol and each.symbol not in variables for each in buffers)
        or any(each.is_fixed and each.symbol not in declared for each in domain.buffers)
    ):
        message = f"this counterexample has other arguments or variables than {function}."
        raise InvalidRequest(message)
    return replace(domain.only(choice), chosen_by_user=True, chosen=tuple(choice), excluded=())


def about_calls_in(given: object) -> InputChoice:
    """The part of an input that is about unknown calls, which need further arguments."""
    if isinstance(given, Input) and given._domain:
        return given
    if isinstance(given, Mapping) or (isinstance(given, str) and "=" in given):
        said = read_choice(given)[0].items()
        return {name: v for name, v in said if is_about_a_call(name) or is_text(name, v)}
    return None


def _is_memref(argument: Argument) -> bool:
    return isinstance(argument, CompoundArgument) and bool(argument.places)


def takes_no_undef(function: Function) -> bool:
    """MLIR has undef only in its llvm dialect."""
    return function.spelling in ("func.func", "gpu.func")


def _alignment_at_stake(functions: Sequence[Function]) -> int:
    """The largest alignment that a memref allocation asks for; or 0 if all ask for the same."""
    ops = (op for function in functions for op in function.body.walk())
    allocations = (op for op in ops if op.name in ("memref.alloc", "memref.realloc"))
    asked = {int(str(op.attributes.get("alignment", 1))) for op in allocations}
    return max(asked) if len(asked) > 1 else 0


def _named(choice: InputChoice, names: Collection[str]) -> dict[str, object]:
    """The choices by name. "m=[1, 2]" means "m[]=[1, 2]" if there is no choice of where m lies."""
    return {
        f"{name}[]" if name not in names and f"{name}[]" in names else name: values
        for name, values in read_choice(choice)[0].items()
    }


def _reads_as_signed(functions: Sequence[Function]) -> bool:
    """Whether more of the ops take numbers as signed than as unsigned. C's types say it better."""
    declared = source_of(functions[0]) if functions else None
    if declared and declared.file.text and declared.result and declared.result.kind != "other":
        return declared.result.kind != "unsigned"
    votes = 0
    for op in (op for function in functions for op in function.body.walk()):
        meaning, flags = op.definition.meaning, op.attributes
        initial = str(flags.get("predicate", op.name))[0] if meaning.on_numbers else ""
        votes += meaning.signed or "nsw" in flags or (initial == "s" and "predicate" in flags)
        votes -= initial == "u" or "nuw" in flags
    # Nobody reads 4294967295 as -1 at a glance.
    has_negative = any(number < 0 and width >= 16 for number, width in constants_of(functions))
    return votes > 0 or (votes == 0 and has_negative)


def constants_of(functions: Sequence[Function]) -> Iterator[tuple[int, int]]:
    """The signed value and the width of each constant that the functions use."""
    for op in (op for function in functions for op in function.body.walk()):
        for value in op.used_values():
            if isinstance(value, Constant) and isinstance(value.type, IntegerType):
                yield value.signed, value.type.width


def _is_by_name(given: object) -> TypeGuard[InputChoice]:
    is_text_by_name = isinstance(given, str) and ("=" in given or not given.strip())
    return is_text_by_name or isinstance(given, Mapping)


def one_input(domain: Domain, given: object, examples: Input | None = None) -> Input:
    """An input from values in order, from a mapping by name, or from text such as "x=3 y=undef".

    A compound argument that is left out takes its value from `examples`.
    """
    names = [argument.name for argument in domain.arguments]
    if _is_by_name(given):
        named = {n: v for n, v in _named(given, names).items() if n not in domain.process.chosen}
    else:
        is_several = isinstance(given, tuple | list) and not isinstance(given, Aggregate)
        if isinstance(given, list) and len(names) == 1 and not domain.is_scalar:
            is_several = False
        values: Sequence[object] = given if is_several else () if given is None else (given,)  # type: ignore[assignment]
        if len(values) > len(names):
            message = f"give a value for each argument: {len(names)}, not {len(values)}."
            raise InvalidRequest(message)
        named = dict(zip(names, values, strict=False))
    if stray := [name for name in named if name not in names]:
        hint = suggestion(label(stray[0]), map(label, names))
        raise InvalidRequest(f"there is no argument {label(stray[0])}.{hint}")
    for argument in domain.arguments:
        is_required = argument.name in domain.parameters
        if examples and (isinstance(argument, CompoundArgument) or not is_required):
            named.setdefault(argument.name, examples[argument.name])
        if isinstance(argument, CompoundArgument) and argument.size == 1 and not is_required:
            named.setdefault(argument.name, argument.others[0] if argument.others else [])
        if (name := argument.name) not in named:
            example = "as in {0}=3 or {0}=undef"
            if isinstance(argument, CompoundArgument):
                example = "as in {0}=&{0}[0]" if argument.type == POINTER else "as in {0}=[1, 2]"
            raise InvalidRequest(f"give a value for {argument.label}, {example.format(name)}.")
        if is_effect(name) and argument.size > 1 and not isinstance(named[name], Aggregate):
            raise InvalidRequest(f"{name} needs a single value here.")
    return domain.input(
        each.others[0]
        if is_effect(each.name) and each.size == 1
        else chosen_one(each, named[each.name])
        for each in domain.arguments
    )


class Input(Mapping[str, Datum]):
    """One value for each argument, by name."""

    def __init__(self, items: Iterable[tuple[str, Datum]], domain: Domain | None = None) -> None:
        self._values = dict(items)
        # A counterexample keeps its domain, which places its buffers and scripts its callees.
        self._domain = domain

    def __getitem__(self, name: str) -> Datum:
        return self._values[name.removeprefix("%")]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __hash__(self) -> int:
        return hash(frozenset(self._values.items()))

    def __repr__(self) -> str:
        return repr(self._values)
