from dataclasses import replace

import numpy as np
import pytest

from benchmarks.reporting import simulated_detector, simulated_pauses
from turn_models.evaluation.comparison import Comparison
from turn_models.evaluation.scored import Scored
from turn_models.metrics.latency import timer_curve
from turn_models.runtime.errors import InputError
from turn_models.runtime.policy import WaitPolicy

PAUSES = simulated_pauses(12, 60)


def grouped(count):
    pauses = simulated_pauses(12, 5)
    for number, dialogue in enumerate(dict.fromkeys(pause.dialogue for pause in pauses)):
        dialogue.group = f"g{number % count}"
    return Comparison(pauses)


def test_groups_of_speakers_are_resampled_once_there_are_five():
    assert (grouped(5).resampled, grouped(5).bootstrap.groups) == ("groups of speakers", 5)
    assert (grouped(4).resampled, grouped(4).bootstrap.groups) == ("dialogues", 12)


def test_the_timer_is_tuned_again_in_each_resample():
    comparison = Comparison(PAUSES)
    for draw in range(4):
        times = comparison.bootstrap.weights[draw, comparison.bootstrap.group].astype(int)
        resample = comparison.outcomes.select(np.repeat(np.arange(len(PAUSES)), times))
        assert comparison.timer.latency_s[0.1][draw] == pytest.approx(timer_curve(resample).latency_at(0.1))


def test_differences_are_paired():
    comparison = Comparison(PAUSES)
    strong, weak = (comparison.measure(simulated_detector("model", PAUSES, skill)) for skill in (1.2, 1.0))
    own, other = (comparison.bootstrap.estimate(each.auc) for each in (strong, weak))
    assert own.low < other.high
    assert comparison.gain(strong, weak).auc.sign == 1
    assert comparison.gain(weak, strong).auc.sign == -1
    assert comparison.gain(strong, strong).sooner_s[0.1].sign == 0


def test_folds_keep_their_own_policies_and_pool_at_equal_levels():
    whole, first = simulated_detector("model", PAUSES, 1.2), np.arange(len(PAUSES)) < 300
    patient = replace(whole.select(~first), policies=(WaitPolicy.fsttm(2.0, level=3.0),))
    joined = Scored.join([whole.select(first), patient])
    assert joined.waits_s.tolist() == [*whole.waits_s[first], *patient.waits_s]
    at_both = joined.sweep(np.ones(len(PAUSES), bool), np.array([1.0, 3.0]))
    assert joined.waits_s.tolist() == np.where(first, *at_both.T).tolist()


@pytest.mark.parametrize(("dialogues", "each"), [(4, 40), (6, 20), (12, 60)])
def test_the_verdicts_interval_covers_the_truth(dialogues, each):
    def gain(pauses, seed):
        waits_s = simulated_detector("model", pauses, 1.2, seed).waits_s
        return Comparison(pauses, [0.1], draws=200).operating_point(waits_s).sooner_than_timer_s

    truth = gain(simulated_pauses(100, 300, 999), 999).value
    gains = [gain(simulated_pauses(dialogues, each, seed), seed) for seed in range(60)]
    covered = [each.low <= truth <= each.high for each in gains if each.low is not None]
    assert len(covered) > 50
    assert np.mean(covered) >= 0.9


def test_other_pauses_are_refused():
    with pytest.raises(InputError, match="other pauses"):
        Comparison(PAUSES).measure(simulated_detector("model", PAUSES[::-1], 1.2))
