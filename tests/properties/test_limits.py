"""With its size limits shrunk, the enumerator treats narrow programs as it would wide ones."""

from collections import Counter

import pytest

from properties.agreement import LANGUAGES, compare_behaviors, compare_verdict, random_pair
from ukernel.engines.enumerator import grid, lifting, row_storage, sets
from ukernel.engines.enumerator import search as compare

SHRUNK = {
    "samples stand in for sets": [(sets, "MOST_MEMBERS", 3), (sets, "SAMPLE", 1)],
    "sets are thinned": [
        (lifting, "_MOST_PICKS", 8),
        (row_storage, "_MOST_ROWS_OF_ONE", 6),
        (row_storage, "_MOST_ROWS_IN_ALL", 6),
        (sets, "SAMPLE", 1),
    ],
    "work is done in pieces": [
        (grid, "_SMALL", 4),
        (grid, "_GRID", 16),
        (row_storage, "_MOST_ROWS_IN_ALL", 24),
        (lifting, "_BATCH", 8),
        (compare, "_PAIRS_AT_ONCE", 4),
    ],
}


@pytest.mark.parametrize("limits", SHRUNK)
def test_no_limit_makes_an_answer_false(limits, monkeypatch):
    for module, name, value in SHRUNK[limits]:
        monkeypatch.setattr(module, name, value)
    verdicts = Counter()
    for seed in range(9000, 9050):
        source, target = random_pair(LANGUAGES[seed % 2], seed)
        compare_behaviors(source, "enumerate")
        verdicts[compare_verdict(source, target, "enumerate").verdict] += 1
    assert verdicts["refines"] and verdicts["wrong"]
