"""Several meanings for one op at once: which transformations does each allow?"""

from collections.abc import Callable, Iterable, Mapping
from inspect import getdoc
from types import FunctionType

from ukernel.api.checking import check
from ukernel.api.own_ops.define import local_ops, with_meaning
from ukernel.api.program import Program
from ukernel.api.reports import Report
from ukernel.api.soundness import SoundnessTable, sides_of
from ukernel.engines.budget import progress
from ukernel.inputs.choices import InputChoice
from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.ir.registry import own_ops
from ukernel.semantics.settings import Semantics


class _DesignTable(SoundnessTable):
    def __init__(self, rows: Mapping[str, list[Report]], summaries: Mapping[str, str]) -> None:
        super().__init__(rows, list(summaries))
        self._summaries = summaries

    def _in_words(self, given: Semantics | str) -> str:
        return self._summaries[str(given)]


def design_table(
    op: str,
    meanings: Iterable[Callable[..., object]],
    transformations: Mapping[str, Program | tuple[Program, Program]],
    *,
    inputs: InputChoice = None,
    effort: float = 1,
) -> SoundnessTable:
    """Check each transformation under each meaning for an op of your own.

    A meaning is a function such as `define_op` takes, and its name is the title of its column.
    A transformation is a program with @src and @tgt, or a source and a target.
    """
    if (definition := own_ops().defined.get(str(op))) is None:
        hint = suggestion(str(op), own_ops().defined) or " Define it first, with define_op."
        raise InvalidRequest(f"you have defined no op called {op}.{hint}")
    if not isinstance(transformations, Mapping) or not transformations:
        raise InvalidRequest("a table needs a dict of transformations, by name.")
    given = list(meanings) if isinstance(meanings, Iterable) else []
    columns = {each.__name__: each for each in given if isinstance(each, FunctionType)}
    if not columns or len(columns) < len(given):
        raise InvalidRequest("the meanings are a list of functions, each with a name of its own.")
    rows: dict[str, list[Report]] = {str(name): [] for name in transformations}
    for done, function in enumerate(columns.values()):
        progress.get()("Filling the table", done / len(columns))
        with local_ops():
            own_ops().add(with_meaning(definition, function))
            for name, pair in transformations.items():
                source, target = (each and each._read_again() for each in sides_of(pair))
                assert source is not None
                rows[str(name)].append(check(source, target, inputs=inputs, effort=effort))
    summaries = {name: getdoc(each) or f"the function {name}" for name, each in columns.items()}
    return _DesignTable(rows, {name: text.split("\n")[0] for name, text in summaries.items()})
