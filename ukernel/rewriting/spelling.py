"""Which of the ops with one meaning a pass builds: `arith.addi`, `index.add` or `llvm.add`."""

from collections.abc import Hashable, Mapping, Sequence

from ukernel.ir.dialect_types import is_llvm_type
from ukernel.ir.errors import InvalidRequest, suggestion
from ukernel.ir.nodes import Op
from ukernel.ir.registry import Definition, all_ops, definitions, dialect_of
from ukernel.ir.types import MemRefType, TensorType, Type, is_index

# These dialects take few types, so they are used only where the code already does, or if need be.
_LAST_RESORTS = ("llvm", "index")


def spell(
    near: Op,
    meaning: str,
    types: Sequence[Type] = (),
    attributes: Mapping[str, Hashable] | None = None,
) -> Definition:
    """The op with this meaning that takes these types, which list the results first.

    It is from the dialect of `near` if possible, else from that of its function, else the most
    general.
    """
    language = near.definition.language
    of_function = near.function.spelling.partition(".")[0] if near.function else ""
    homes = [dialect_of(near.definition).name, of_function]

    def rank(definition: Definition) -> tuple[bool, ...]:
        dialect = dialect_of(definition).name
        return *(dialect != home for home in homes), dialect in _LAST_RESORTS, dialect == "index"

    def fits(definition: Definition) -> bool:
        if definition.suits:
            is_at_home = dialect_of(definition).name in homes
            return is_at_home and definition.suits(types, attributes or {})
        return _takes(dialect_of(definition).name, meaning, types)

    alike = definitions(language).meaning(meaning)
    if not alike and meaning not in (known := {each.meaning.name for each in all_ops().values()}):
        hint = suggestion(meaning.rpartition(".")[2], known)
        raise InvalidRequest(f"an op is built by its meaning, and none is called {meaning}.{hint}")
    if not (fitting := [*filter(fits, alike)]):
        on = f" on {', '.join(dict.fromkeys(map(str, types)))}" if alike and types else ""
        raise InvalidRequest(f"{language.value} has no op for {meaning}{on} that would do here.")
    return min(fitting, key=rank)


def _takes(dialect: str, meaning: str, types: Sequence[Type]) -> bool:
    match dialect:
        case "llvm":
            return all(map(is_llvm_type, types))
        case "index":
            return meaning != "constant" and any(map(is_index, types))
        case "tensor" | "memref":
            kind = TensorType if dialect == "tensor" else MemRefType
            return any(isinstance(type, kind) for type in types)
    return True
