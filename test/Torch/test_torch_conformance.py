"""A seeded sample of conformance.py: one trial for every fourth op."""

import pytest
from conformance import Trial, claimed_ops

GROUPS = 4


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("group", range(GROUPS))
def test_no_sample_is_wrong(group):
    trials = [Trial(op, "cpu", seed=0) for op in claimed_ops("cpu")[::4][group::GROUPS]]
    verdicts = {str(trial): trial.judge() for trial in trials}
    assert not {trial: error for trial, (_, error) in verdicts.items() if error}
    fused = sum(outcome == "fused" for outcome, _ in verdicts.values())
    assert fused >= len(trials) / 2
