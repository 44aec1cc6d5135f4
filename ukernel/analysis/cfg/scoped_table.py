"""A scoped hash table: what a block adds to it holds in the blocks that it dominates."""

from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from ukernel.analysis.cfg.dominance import DominatorTree
from ukernel.analysis.cfg.graph import N

Key = TypeVar("Key", bound=Hashable)
Entry = TypeVar("Entry")


class ScopedTable(dict[Key, Entry]):
    """It notes what each `table[key] = entry` hides, and so can undo that without a copy."""

    def __init__(self) -> None:
        self._hidden: list[tuple[Key, Entry | None]] = []

    def __setitem__(self, key: Key, entry: Entry) -> None:
        self._hidden.append((key, self.get(key)))
        super().__setitem__(key, entry)

    @contextmanager
    def scope(self) -> Iterator[None]:
        start = len(self._hidden)
        yield
        while len(self._hidden) > start:
            key, earlier = self._hidden.pop()
            if earlier is None:
                del self[key]
            else:
                super().__setitem__(key, earlier)


def descend(tree: DominatorTree[N], *tables: ScopedTable[Any, Any]) -> Iterator[N]:
    """Walk down the tree. At each block, the tables hold just what its dominators have added."""
    path: list[tuple[N, ExitStack]] = []
    for block in tree.preorder:
        while path and path[-1][0] != tree.parent[block]:
            path.pop()[1].close()
        path.append((block, scopes := ExitStack()))
        for table in tables:
            scopes.enter_context(table.scope())
        yield block
    while path:
        path.pop()[1].close()
