"""The enumerator's shortcuts for large domains change no report, also when forced on small ones."""

import pytest

import ukernel
from properties.agreement import EFFORT, LANGUAGES, random_pair, undef_pair
from ukernel.engines.enumerator import batches, grid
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
