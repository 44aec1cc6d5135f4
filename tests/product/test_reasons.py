"""Every reason for stopping has its words."""

import pytest

from ukernel.engines.limits import Limit, Reason
from ukernel.views.words import limit_sentences


@pytest.mark.parametrize("reason", Reason)
def test_every_reason_becomes_a_sentence(reason):
    said = limit_sentences(Limit(reason, ("first", "second"), 7, 3, Limit(Reason.UNCONFIRMED)))
    assert said.endswith(".")
    assert not {"{", "}"} & set(said)


def test_a_limit_takes_its_advice_from_its_cause():
    loop = Limit(Reason.LOOP_MAY_RUN_LONGER, count=260, line=4, inputs="n=0..10")
    covered = Limit(Reason.TRIPS_COVERED, count=18, cause=loop)
    said = limit_sentences(Limit(Reason.NO_INDUCTION, cause=covered))
    assert said.startswith(
        "The loop on line 4 may run more than 260 times. There is no counterexample within 18"
        " iterations. No proof by induction was found. To check the shorter runs, try "
    )
    assert "n=0..10" in said
