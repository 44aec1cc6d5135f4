"""Programs: read one, see its behaviors, and apply passes to it.

What a check does not need is imported where it is used, so that `ukernel check` starts quickly.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from copy import copy
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ukernel import syntax
from ukernel.analysis.calls import allocates_on_heap, calls_in, reachable_from
from ukernel.analysis.memory.globals import globals_of
from ukernel.analysis.verifier import verify
from ukernel.api import parts
from ukernel.api.behaviors import Behaviors
from ukernel.collector import collector_paused
from ukernel.engines.budget import Budget
from ukernel.engines.executable import Executable
from ukernel.engines.judge.closed_world import require_engine
from ukernel.engines.judge.survey import Survey, shown_part
from ukernel.inputs.choices import InputChoice
from ukernel.inputs.domain import domain_of, one_input
from ukernel.inputs.samples import telling_input
from ukernel.ir.errors import (
    InvalidProgram,
    InvalidRequest,
    UkernelError,
    require_type,
    source_of,
    suggestion,
    within_means,
)
from ukernel.ir.foreign import Misread, UnregisteredOp, known_to_be_valid
from ukernel.ir.nodes import Function, Module, Region
from ukernel.ir.our_choices import INDEX_WIDTH, reversing
from ukernel.ir.queries import ops_of
from ukernel.ir.registry import Definition, Language, OwnOps, own_ops
from ukernel.ir.target.c_variables import ERRNO, has_errno, provide
from ukernel.ir.trait_overrides import TraitOverrides
from ukernel.linking.drivers import whole_run
from ukernel.linking.structural_equality import is_unchanged, skipped_for_optnone
from ukernel.linking.symbols import exports_of
from ukernel.rewriting.remarks import Remark, collected
from ukernel.semantics.settings import Semantics
from ukernel.syntax.pasted import code_in, with_plain_line_ends
from ukernel.views import advice
from ukernel.views.code import program_listing
from ukernel.views.document import Document
from ukernel.views.drawn import Drawn
from ukernel.views.source_code import compiled_view, has_source
from ukernel.views.verdict import placement_notes
from ukernel.views.words import caveats

if TYPE_CHECKING:
    from ukernel.api.analyses import Lint, Uniformity
    from ukernel.api.graphs import Graph
    from ukernel.api.learner_code import RuleChoice
    from ukernel.api.traces import Trace
    from ukernel.frontends.c import Compiled
    from ukernel.passes import PassChoice

_UNKNOWN_OPS = (
    "An unknown op counts as a call that may do anything: {}. If one is your own, run the cell "
    "that defines it with ukernel.define_op."
)
_OPTNONE = (
    "{command} changed nothing in {functions}, because most of LLVM's passes skip a function "
    "that is marked optnone. Delete that word, or give clang -Xclang -disable-O0-optnone."
)


_REDEFINED = (
    "{op} has been redefined since the passes made this program. It has its new meaning here, "
    "but the passes have not run again."
)
_OF_THE_MODULE = ("_module", "_names", "_executables", "_readings")
Method = TypeVar("Method", bound=Callable[..., Any])


def _with_current_ops(method: Method) -> Method:
    """A program means what the user's ops mean now, even if it was read before they changed."""

    @wraps(method)
    def run(self: Program, *arguments: Any, **options: Any) -> Any:
        program = self._current()
        with program._knowing_its_ops():
            return method(program, *arguments, **options)

    return cast(Method, run)


class _Names:
    """The functions of a module, worked out once: a check asks again for each of them."""

    def __init__(self, module: Module) -> None:
        self._module = module

    @cached_property
    def defined(self) -> dict[str, Function]:
        return {name: f for name, f in self._module.functions.items() if not f.is_declaration}

    @cached_property
    def uncalled(self) -> list[str]:
        functions = self.defined.values()
        called = {callee for f in functions for _, callee in calls_in(f) if callee is not f}
        return [name for name, function in self.defined.items() if function not in called]

    @cached_property
    def pairs(self) -> dict[str, str]:
        """@tgt for @src, @tgt2 for @src2, and so on. The plain pair comes first."""
        ours = sorted((name for name in self.defined if name.startswith("src")), key="src".__ne__)
        return {name: f"tgt{name[3:]}" for name in ours if f"tgt{name[3:]}" in self.defined}


class Program(Drawn):
    """A verified program. It never changes: every method gives a new value.

    Methods act on its main function: the one that no other calls, or else @src or @main.
    `program["name"]` is the same program with another function as the main one.
    """

    @collector_paused()
    def __init__(self, text: str) -> None:
        require_type(text, str, "a program is read from text")
        self._text = with_plain_line_ends(text)
        self._focus: str | None = None
        # The passes that made it, and what every view of it must mention.
        self._history: tuple[str, ...] = ()
        self._notes: tuple[str, ...] = ()
        self._remarks: tuple[Remark, ...] = ()
        # A sentence for each step that changed nothing, or passed over a function.
        self._idle_steps: tuple[str, ...] = ()
        # A generated function, such as @_start, that runs in place of the main one.
        self._caller: Function | None = None
        # The C and the flags that clang made exactly this text from.
        self._compiled: Compiled | None = None
        # Of a text that `// -----` splits, each part by its number. Of such a part, that number.
        self._parts: dict[int, Program | UkernelError] = {}
        self._part: int | None = None
        if not self._read_parts():
            with self._quoting():
                self._read_module()
        # The module that it was made from, before any pass.
        self._origin = self._module
        # The user's ops as they were when it was read.
        self._own_ops = own_ops().defined
        # It stays the same if the text is read again, after one of those has changed.
        self._first_reading = self._module
        # A cache of that new reading, which all copies share.
        self._latest: list[Program] = []

    def _read_module(self) -> None:
        verify(module := syntax.read(self._text))
        self._take_module(module)

    def _take_module(self, module: Module) -> None:
        self._module, self._names = module, _Names(module)
        module.facts = {}
        # Caches. An explorer checks one source against many targets, so plans are kept by function
        # and semantics. Other readings of the text serve each function of the module.
        self._executables: dict[tuple[str, Semantics], Executable] = {}
        self._readings: dict[str, Program] = {}

    def _read_parts(self) -> bool:
        """mlir-opt splits a file only on request. So parts that need each other stay one text."""
        found = parts.each_part(parts.texts_of(self._text), Program)
        programs = [each for each in found.values() if isinstance(each, Program)]
        has_pair_apart = any(("src" in p.functions) != ("tgt" in p.functions) for p in programs)
        if len(programs) < len(found) or has_pair_apart:
            with suppress(UkernelError):
                verify(syntax.read(self._text))
                return False
        if found:
            self._take_parts(found)
        return bool(found)

    def _take_parts(self, found: dict[int, Program | UkernelError]) -> None:
        self._parts = found
        programs = {number: each for number, each in found.items() if isinstance(each, Program)}
        if not programs:
            raise next(iter(self._failures.values()))
        for number, program in programs.items():
            program._part = number
        self._take_module(parts.index_of({n: program._module for n, program in programs.items()}))
        self._notes = tuple(parts.failure(*each) for each in self._failures.items())

    def _in_each_part(self, step: Callable[[Program], Program]) -> Program:
        program = copy(self)
        program._take_parts(parts.each_part(self._parts, lambda part: copy(step(part))))
        done = {n: each for n, each in program._parts.items() if isinstance(each, Program)}
        program._text = parts.text_of({n: each.text for n, each in done.items()}, max(self._parts))
        program._remarks = tuple(remark for each in done.values() for remark in each.remarks)
        return program

    @property
    def _failures(self) -> dict[int, UkernelError]:
        return {n: each for n, each in self._parts.items() if isinstance(each, UkernelError)}

    @property
    def parts(self) -> tuple[Program | UkernelError, ...]:
        """The programs between its `// -----` lines, with an error in place of one that fails."""
        return tuple(self._parts.values()) or (self,)

    @property
    def text(self) -> str:
        return self._text

    @property
    def language(self) -> str:
        """ "LLVM IR", "MLIR" or "SPIR-V assembly"."""
        return self._module.language.value

    @property
    def functions(self) -> tuple[str, ...]:
        """The names of the functions that it defines."""
        return tuple(self._names.defined)

    @property
    def remarks(self) -> tuple[Remark, ...]:
        """What the passes that made it did, and what they declined to do."""
        return self._remarks

    @property
    def warnings(self) -> tuple[str, ...]:
        """What clang warned of, if it made this program from C."""
        return self._compiled.warnings if self._compiled else ()

    @property
    def name(self) -> str:
        """The name of the main function."""
        roots = self._roots
        if len(roots) == 1:
            return roots[0]
        for name in ["src", "main", *self._pairs]:
            if name in roots:
                return name
        if not roots:
            raise InvalidRequest("this program only declares functions; it defines none.")
        names = ", ".join(f"@{name}" for name in roots)
        example = advice.current.choose_function.format(roots[0])
        raise InvalidRequest(f"say which function is meant: {names}. Choose as with {example}.")

    @_with_current_ops
    def __getitem__(self, name: str) -> Program:
        name = str(name).removeprefix("@")
        if name not in self._names.defined:
            hint = suggestion(f"@{name}", (f"@{known}" for known in self.functions))
            raise InvalidRequest(f"the program defines no function @{name}.{hint}")
        function = self._module.functions[name]
        for part in self._parts.values():
            if isinstance(part, Program) and part._module is function.module:
                return part[function.name]
        focused = copy(self)
        focused._focus = name
        if self._caller:
            focused._caller, focused._executables = None, {}
        return focused

    # Without this, `for` and `in` would fall back on __getitem__ and ask for the function @0.
    __iter__ = None

    @_with_current_ops
    def behaviors(
        self,
        inputs: InputChoice = None,
        *,
        semantics: Semantics | str | None = None,
        engine: str = "auto",
        effort: float = 1,
    ) -> Behaviors:
        """Every behavior on every input, or on those chosen, as in "x=0..3 no-undef"."""
        require_engine(engine)
        with self._quoting():
            executable = self._executable(self._semantics(semantics))
            domain = domain_of(list(executable.plans), executable.semantics, inputs)
        shown = shown_part(domain, [executable], engine)
        survey = Survey(executable, domain, shown, Budget(effort), engine)
        return Behaviors(survey, (*self._notes_on(executable), *placement_notes(domain)))

    @_with_current_ops
    def trace(
        self,
        input: object = None,
        choices: Iterable[int] = (),
        *,
        semantics: Semantics | str | None = None,
        effort: float = 1,
    ) -> Trace:
        """One execution on one input, in which the freezes make the given choices.

        A vector, a tensor or memory that is left out of the input holds 1, 2, 3 and so on.
        """
        from ukernel.api.traces import Trace
        from ukernel.engines.tracing.recording import follow

        with self._quoting():
            executable = self._executable(self._semantics(semantics))
            is_in_c = any(map(has_source, executable.plans))
            # A trace of C would otherwise stop at its first malloc, to ask whether that fails.
            if (
                is_in_c
                and not semantics
                and not choices
                and any(map(allocates_on_heap, executable.ops()))
            ):
                executable = self._executable(self._semantics("allocation=succeeds"))
            domain = domain_of(list(executable.plans), executable.semantics, example=input)
        given = one_input(domain, input, telling_input(domain))
        notes = (*self._notes_on(executable), *placement_notes(domain))
        trace = Trace(follow(executable, domain, given, Budget(effort)), notes)
        for number in choices if isinstance(choices, Iterable) else [choices]:
            trace = trace.choose(number)
        return trace

    @_with_current_ops
    def apply(
        self,
        *passes: PassChoice,
        traits: TraitOverrides | str | None = None,
        rules: RuleChoice = (),
    ) -> Program:
        """The program after these passes, each applied to every function.

        `traits`, such as "udiv=pure", changes what ops declare to these passes. `rules` are
        verifier rules of your own, which must hold before and after each pass.
        """
        from ukernel.api.learner_code import InvalidResult
        from ukernel.passes import passes_in

        if self._parts:
            chosen = passes_in(*passes)
            return self._in_each_part(lambda part: part.apply(chosen, traits=traits, rules=rules))
        program, declared = self._obeying(rules), TraitOverrides._given(traits)
        for each in passes_in(*passes):
            text = ""
            try:
                kept = [] if each.crossing else program._kept_as_written
                with collector_paused():
                    with within_means(), collected(each.name) as remarks:
                        text = each._apply(program._editable(kept), declared)
                    result = program._followed_by(text, each.name, remarks)
                program = result._obeying(rules)
                if names := ", ".join(f"@{name}" for name in kept):
                    program._idle_steps += (f"{each.name} passed over {names}: not modeled.",)
            except InvalidProgram as error:
                raise InvalidResult(each.name, program.text, text, error) from None
        program._notes = tuple(dict.fromkeys(program._notes + declared._notes))
        return program

    @_with_current_ops
    def apply_tool(self, command: str) -> Program:
        """The program after a real tool, such as "mlir-opt --cse", has read it and printed it."""
        from ukernel.passes.support.external_tools import (
            allowing_any_dialect,
            is_like_mlir_opt,
            run_tool,
        )
        from ukernel.syntax.mlir.catalog import has_unregistered

        require_type(command, str, "a command is one string, such as 'opt -S -O2'")
        if self._parts:
            return self._in_each_part(lambda part: part.apply_tool(command))
        is_standard = self._module.is_standard_text
        given = code_in(self.text) if is_standard else syntax.write(self._editable())
        if self._own_ops_used:
            from ukernel.syntax.mlir.form import in_generic_form

            with in_generic_form():
                given = syntax.write(self._editable())
        is_mlir = self._module.language is Language.MLIR
        try:
            needs_flag = is_mlir and has_unregistered(given)
            text = run_tool(allowing_any_dialect(command) if needs_flag else command, given)
        except InvalidRequest:
            # If we too found a mistake, our message is the better one.
            for function in self._module.functions.values():
                if isinstance(function.not_modeled, Misread):
                    with self._quoting():
                        raise function.not_modeled.error from None
            raise
        try:
            with known_to_be_valid() if is_mlir and is_like_mlir_opt(command) else nullcontext():
                program = self._followed_by(text, command)
        except InvalidProgram as error:
            raise InvalidRequest(f"the output of {command} cannot be read: {error}") from None
        if names := skipped_for_optnone(self._module, program._module):
            functions = ", ".join(f"@{name}" for name in names)
            why = _OPTNONE.format(command=command, functions=functions)
            program._idle_steps = (*self._idle_steps, why)
        return program

    @_with_current_ops
    def lint(self) -> Lint:
        """Warnings about the ops, in any function, that are UB whenever they run."""
        from ukernel.api.analyses import Lint

        names = [self._focus] if self._focus else self.functions
        return Lint(self.text, [self._module.functions[name] for name in names])

    @_with_current_ops
    def uniformity(self) -> Uniformity:
        """Which values of the main function are certain to be the same in all lanes."""
        from ukernel.api.analyses import Uniformity

        return Uniformity(self._function)

    @_with_current_ops
    def narrow(self, bits: int = 4) -> Program:
        """A look-alike whose widest argument has so many bits. It is another program: what holds
        of it need not hold of this one."""
        from ukernel.passes.support.narrowing import narrow

        if not isinstance(bits, int) or bits < 2:
            raise InvalidRequest(f"a program can be narrowed to 2 bits or more, not to {bits!r}.")
        if self._parts:
            return self._in_each_part(lambda part: part.narrow(bits))
        module = self._editable()
        changes = narrow(module, bits)
        try:
            narrowed = self._followed_by(syntax.write(module), "narrowing")
        except InvalidProgram as error:
            raise InvalidRequest(
                f"narrowed to {bits} bits, the program is not valid: {error.message}"
            ) from None
        warning = "This is another program, and proves nothing about the original."
        narrowed._notes += (f"Narrowed from {changes}. {warning}",)
        return narrowed

    @_with_current_ops
    def graph(self, kind: str = "cfg", *, before: Program | None = None) -> Graph:
        """A drawing of the main function, beside that of `before` if one is given."""
        from ukernel.api.graphs import Graph

        require_type(before, Program | None, "before takes a program")
        if before is not None and before._focus is None and self.name in before.functions:
            before = before[self.name]
        return Graph(self._function, kind, before._function if before else None)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and (self.text, self._focus) == (other.text, other._focus)

    def __hash__(self) -> int:
        return hash((self.text, self._focus))

    def __str__(self) -> str:
        return self.text

    def _draw(self) -> Document:
        notes = caveats(Semantics(), [*self.warnings, *self._notes, *self._idle_steps])
        if self._compiled is None:
            return [*notes, program_listing(self.text)]
        return [*notes, *compiled_view(self._compiled.source, self._module, self.text)]

    @property
    def _entry_points(self) -> list[str]:
        """The functions to run. A C program that has a main starts nowhere else."""
        main = self._module.functions["main"] if "main" in self._roots else None
        source = source_of(main) if main else None
        return ["main"] if source and source.file.text else self._roots

    @property
    def _roots(self) -> list[str]:
        """The functions that stand for the whole program: those that no other calls."""
        if self._focus is not None:
            return [self._focus]
        return self._uncalled or list(self.functions)

    @property
    def _uncalled(self) -> list[str]:
        return self._names.uncalled

    @property
    def _pairs(self) -> dict[str, str]:
        return self._names.pairs

    @property
    def _is_pair(self) -> bool:
        return self._focus is None and bool(self._pairs)

    @property
    def _function(self) -> Function:
        function = self._caller or self._module.functions[self.name]
        if function.not_modeled:
            function.not_modeled._quote(self.text)
            raise function.not_modeled
        return function

    @property
    def _own_ops_used(self) -> dict[str, Definition]:
        ops = ops_of(self._module.functions.values()) if self._own_ops else ()
        return {op.spelling: op.definition for op in ops if op.definition.is_own}

    def _current(self) -> Program:
        """Itself, or if the text names an op that has been defined since, a new reading."""
        defined = own_ops().defined.items()
        changed = [n for n, op in defined if self._own_ops.get(n) is not op and n in self._text]
        if not changed:
            return self
        program = self._read_again()
        if self._history:
            program._notes += tuple(_REDEFINED.format(op=name) for name in changed)
        return program

    def _read_again(self) -> Program:
        with self._knowing_its_ops():
            if not self._latest or self._latest[0]._own_ops is not own_ops().defined:
                self._latest[:] = [Program(self._text)]
        program, (again,) = copy(self), self._latest
        program._share_module_of(again)
        program._own_ops, program._parts = again._own_ops, again._parts
        return program

    def _share_module_of(self, other: Program) -> None:
        vars(self).update({name: vars(other)[name] for name in _OF_THE_MODULE})

    def _take_own_reading(self) -> None:
        """Reads the text again, which has been accepted once."""
        with self._knowing_its_ops(), known_to_be_valid():
            self._read_module()

    def _in_reading(self, purpose: str) -> Program:
        """The same program with IR of its own, which is read once for each purpose."""
        if purpose not in self._readings:
            (again := copy(self))._take_own_reading()
            self._readings[purpose] = again
        (program := copy(self))._share_module_of(self._readings[purpose])
        return program

    def _with_errno(self) -> Program:
        """The same program, in which C's library sets errno although nothing there looks at it."""
        if has_errno(self._module):
            return self
        program = self._in_reading("with errno")
        provide(ERRNO, program._module)
        return program

    def _with_narrow_index(self) -> Program:
        with reversing(INDEX_WIDTH):
            return self._in_reading("with a narrow index")

    def _without_plans(self) -> Program:
        program = copy(self)
        program._executables = {}
        return program

    def __copy__(self) -> Program:
        program = object.__new__(type(self))
        vars(program).update(vars(self))
        return program

    def __getstate__(self) -> dict[str, Any]:
        """Another process gets the text and reads it, since the IR is full of Python functions."""
        left_out = (*_OF_THE_MODULE, "_origin", "_first_reading", "_latest", "_own_ops")
        return {name: value for name, value in vars(self).items() if name not in left_out}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _latest=[], _own_ops=own_ops().defined)
        if self._parts:
            self._take_parts(self._parts)
        else:
            self._take_own_reading()
        self._origin = self._first_reading = self._module

    def _knowing_its_ops(self) -> AbstractContextManager[None]:
        """An op that was defined in a `local_ops` block stays known to the programs read there."""
        if self._own_ops.keys() <= own_ops().defined.keys():
            return nullcontext()
        return OwnOps({**self._own_ops, **own_ops().defined}).in_force()

    def _semantics(self, given: Semantics | str | None, side: str | None = None) -> Semantics:
        return Semantics._given(given, side, self._module.language)

    def _executable(self, semantics: Semantics) -> Executable:
        key = self.name, semantics
        if key not in self._executables:
            with self._quoting():
                function = whole_run(self._function) if self.name == "main" else self._function
                self._executables[key] = Executable(function, semantics)
        return self._executables[key]

    def _notes_on(self, executable: Executable) -> tuple[str, ...]:
        is_wrapped = executable.function.is_startup and self._caller is None
        wrapper = "@_start runs @main with its constructors and destructors."
        callees = (f for f in reachable_from(executable.function) if isinstance(f, UnregisteredOp))
        unknown = dict.fromkeys(callee.op_name for callee in callees if not callee.promises)
        notes = (*self._notes, *[_UNKNOWN_OPS.format(", ".join(unknown))] * bool(unknown))
        return (*notes, wrapper) if is_wrapped else notes

    def _called_by(self, caller: Function) -> Program:
        program = copy(self)
        program._caller, program._focus, program._executables = caller, caller.name, {}
        return program

    def _editable(self, kept_as_written: Iterable[str] = ()) -> Module:
        """A copy of the IR for a pass to change, less the functions that are `_left_out`."""
        module = syntax.read(self.text)
        if module.exports and not exports_of(self._origin):
            module.exports = {}  # Our printer invented them, as SPIR-V needs some.
        for name in self._left_out:
            del module.functions[name]
        for name in kept_as_written:
            function = module.functions[name]
            function.not_modeled = self._module.functions[name].not_modeled
            function.is_kept_as_text, function.body = True, Region(owner=function)
        with self._quoting():
            syntax.write(module)  # What cannot be printed back would be lost.
        return module

    @property
    def _kept_as_written(self) -> list[str]:
        """The functions of MLIR that are not modeled, if a pass has others to work on."""
        functions = map(self._module.functions.__getitem__, self.functions)
        unread = [each.name for each in functions if each.not_modeled and not each.is_anonymous]
        has_work = self._focus not in unread if self._focus else len(unread) < len(self.functions)
        is_kept = has_work and self._module.language is Language.MLIR
        return [name for name in unread if is_kept and name not in self._left_out]

    @property
    def _left_out(self) -> list[str]:
        """The functions that the chosen one does not need, if any function is not modeled.

        Passes skip them, since a function that is not modeled cannot be printed.
        """
        functions = self._module.functions
        if self._focus is None or not any(functions[name].not_modeled for name in self.functions):
            return []
        needed = [functions[self._focus]]
        for function in needed:
            named = [functions[name] for name in globals_of([function]) if name in functions]
            needed += {*reachable_from(function), *named} - {*needed}
        return [name for name in self.functions if functions[name] not in needed]

    def _followed_by(self, text: str, step: str, remarks: Iterable[Remark] = ()) -> Program:
        """The program that a step has made of this one, with its history, notes and remarks."""
        program = Program(text)
        program._history, program._notes = (*self._history, step), self._notes
        program._origin, program._part = self._origin, self._part
        if dropped := [name for name in self._left_out if name not in program.functions]:
            names = ", ".join(f"@{name}" for name in dropped)
            program._notes += (f"Left out, as some of it is not modeled: {names}.",)
        program._remarks = (*self._remarks, *dict.fromkeys(remarks))
        is_idle = text == self.text or is_unchanged(self._module, program._module)
        program._idle_steps = (*self._idle_steps, *[f"{step} changed nothing."] * is_idle)
        if self._focus is not None and self._focus not in program.functions:
            raise InvalidRequest(f"after {step}, the program no longer defines @{self._focus}.")
        return program if self._focus is None else program[self._focus]

    def _obeying(self, rules: RuleChoice) -> Program:
        from ukernel.api.learner_code import rules_in

        if self._parts:
            return self._in_each_part(lambda part: part._obeying(rules))
        for rule in rules_in(rules):
            with self._quoting():
                # A rule sees a copy, so that it cannot change the program.
                rule._enforce(syntax.read(self.text))
        return self

    @contextmanager
    def _quoting(self) -> Iterator[None]:
        """Add the offending line of this program's text to any error."""
        try:
            with within_means():
                yield
        except UkernelError as error:
            error._quote(self._text)
            raise


def parse(text: str, *, rules: RuleChoice = ()) -> Program:
    """Read and verify a program in LLVM IR, MLIR or SPIR-V assembly.

    `rules` are further rules for the verifier, each made with `verifier_rule`.
    """
    return Program(text)._obeying(rules) if rules else Program(text)
