"""The enumerator's shortcuts for large domains change no report, also when forced on small ones."""

import numpy as np
import pytest

import ukernel
from properties.agreement import EFFORT, LANGUAGES, random_pair, undef_pair
from ukernel.api import rechecks
from ukernel.engines.enumerator import batches, grid
from ukernel.engines.enumerator.arrays import AllBut, taken
from ukernel.engines.executable import Executable
from ukernel.engines.judge import closed_world as judge


def reports(pairs):
    checks = (
        ukernel.check(a.program, b.program, engine="enumerate", effort=EFFORT) for a, b in pairs
    )
    return [report.to_dict() for report in checks]


@pytest.mark.parametrize("language", [*LANGUAGES, "undef"])
def test_shortcuts_change_no_report(language, monkeypatch):
    seeds = range(7000, 7080)
    pairs = [undef_pair(s) if language == "undef" else random_pair(language, s) for s in seeds]
    # Forced shortcuts cost more than a recheck of so small a pair may spend.
    monkeypatch.setattr(rechecks, "_SHARE_IF_SMALL", 1 / 40)
    with monkeypatch.context() as patch:
        patch.setattr(Executable, "looks_at", lambda self, index: True)
        patch.setattr(batches, "_WORTH_DEFERRING", 1 << 30)
        plain = reports(pairs)
    monkeypatch.setattr(batches, "_WORTH_DEFERRING", 0)
    monkeypatch.setattr(grid, "_SMALL", 0)
    monkeypatch.setattr(judge, "_MANY", 0)
    decided = [
        pair for pair in zip(plain, reports(pairs), strict=True) if pair[0]["verdict"] != "unknown"
    ]
    assert len(decided) > 70
    assert [ours for ours, _ in decided] == [theirs for _, theirs in decided]


def test_an_argument_that_nothing_uses_still_counts_in_full():
    body = "(i32 noundef %unused, i2 %d) {\n %r = udiv i2 1, %d\n ret i2 %r\n}\n"
    pair = ukernel.parse(f"define i2 @src{body}define i2 @tgt{body}")
    report = ukernel.check(pair, engine="enumerate")
    assert (report.verdict, report.method) == ("refines", "enumerate")
    assert f"On {3 << 32:,} inputs the source has undefined behavior" in report.reason


@pytest.mark.parametrize("dropped", [[], [0], [9], [0, 1, 8], [2, 7, 8, 9], [0, 1, 2, 3, 4, 5]])
def test_all_rows_but_a_few_are_kept_in_some_order(dropped):
    kept = taken(np.arange(10), AllBut(np.array(dropped, np.intp), 10))
    assert sorted(kept) == [row for row in range(10) if row not in dropped]


def test_pieces_that_fix_a_narrow_argument_still_give_the_simplest_counterexample():
    head = "(i8 noundef %x, i8 noundef %y, i2 noundef %n) {\n"
    source = f"define i1 @src{head} ret i1 false\n}}\n"
    body = (
        "%w = zext i2 %n to i8\n%k = sub i8 203, %w\n"
        "%a = icmp eq i8 %x, %k\n%b = icmp eq i8 %y, 77\n%r = and i1 %a, %b\n"
    )
    report = ukernel.check(ukernel.parse(f"{source}define i1 @tgt{head}{body}ret i1 %r\n}}\n"))
    assert list(report.counterexample.input.values()) == [200, 77, 3]


def test_an_op_that_both_sides_have_gives_each_its_own_poison():
    body = "%a = or i4 %u, 1\n%r = add nuw i4 %a, 8\n"
    source = f"define i4 @src(i4 %u) {{\n{body}%f = freeze i4 %r\nret i4 %f\n}}\n"
    target = f"define i4 @tgt(i4 %u) {{\n{body}ret i4 %r\n}}\n"
    report = ukernel.check(ukernel.parse(source + target), inputs={"u": "undef"})
    assert "poison (line 9" in report.reason
