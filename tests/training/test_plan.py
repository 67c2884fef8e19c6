from dataclasses import replace

import numpy as np
import soundfile

from turn_models.corpus.dialogue import Dialogue, Segment, Track
from turn_models.corpus.labels import LabelRules, label_dialogue
from turn_models.corpus.splits import Split
from turn_models.studies.corpus import StudyCorpus
from turn_models.studies.runs import recipe
from turn_models.training.plan import settle
from turn_models.training.settings import TrainSettings


def test_the_test_part_has_no_say_in_the_sample_rate(tmp_path):
    recording = Dialogue("a", (Segment("user", 0, 1), Segment("robot", 2, 4)))
    by_rate = {}
    for rate in (8000, 16000):
        soundfile.write(path := tmp_path / f"{rate}.wav", np.zeros(rate), rate)
        by_rate[rate] = label_dialogue(replace(recording, tracks={"user": Track(path)}), LabelRules.load("en"))
    settings = TrainSettings(corpus="unused", run_dir=tmp_path, model="acoustic")
    assert settle(settings, [by_rate[16000]], None, [by_rate[8000]]).sample_rate == 16000
    study = StudyCorpus(settings, [by_rate[16000]], [by_rate[8000]])
    assert recipe(study, [Split([by_rate[16000]], [], [by_rate[8000]])]).sample_rate == 16000
    assert settle(settings, list(by_rate.values()), None).sample_rate == 8000
