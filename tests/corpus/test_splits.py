import random
from collections import Counter

import pytest

from turn_models.corpus.dialogue import Dialogue, Ipu, LabelledDialogue, Pause, Segment
from turn_models.corpus.splits import cross_validation, partition, split_dialogues
from turn_models.runtime.errors import InputError


def dialogue(name, classes="he", speakers="ab", **facts):
    recording = Dialogue(str(name), tuple(Segment(speaker, 0, 1) for speaker in speakers), **facts)
    labelled = LabelledDialogue.of(recording, [Ipu("a", 0, 1, ())])
    labelled.pauses = [Pause(labelled, 0, kind == "e", 0.5) for kind in classes]
    return labelled


def parts(split):
    return split.train, split.validation, split.test


def names(split):
    return [[item.name for item in part] for part in parts(split)]


def test_each_scenario_is_divided_60_20_20():
    corpus = [dialogue(f"{name}{i}", scenario=name) for name, count in (("x", 20), ("y", 5)) for i in range(count)]
    counts = [Counter(item.scenario for item in part) for part in parts(split_dialogues(corpus, 0))]
    assert counts == [{"x": 12, "y": 3}, {"x": 4, "y": 1}, {"x": 4, "y": 1}]
    assert list(map(len, parts(split_dialogues(corpus[:20], 0, with_test=False)))) == [15, 5, 0]


def test_tiny_scenarios_still_fill_the_held_out_parts():
    corpus = [dialogue(i, scenario=str(i)) for i in range(20)]
    assert list(map(len, parts(split_dialogues(corpus, 0)))) == [12, 4, 4]


def test_only_the_seed_decides():
    corpus = [dialogue(i) for i in range(20)]
    relabelled = [dialogue(i, "h" * (i + 1) + "e") for i in reversed(range(20))]
    assert names(split_dialogues(corpus, 1)) == names(split_dialogues(relabelled, 1))
    assert names(split_dialogues(corpus, 1)) != names(split_dialogues(corpus, 2))


def test_groups_stay_together_unless_there_are_too_few(caplog):
    split = split_dialogues([dialogue(i, group=str(i % 6)) for i in range(24)], 0)
    assert [len({item.group for item in part}) for part in parts(split)] == [4, 1, 1]
    assert not caplog.text
    assert list(map(len, parts(split_dialogues([dialogue(i, group=str(i % 2)) for i in range(10)], 0)))) == [6, 2, 2]
    assert "Too few groups" in caplog.text


def test_the_manifests_split_holds_and_takes_its_group_along():
    corpus = [dialogue("t", split="test", group="g"), dialogue("u", group="g"), *map(dialogue, range(8))]
    train, validation, test = names(split_dialogues(corpus, 0))
    assert (len(train), len(validation), test) == (6, 2, ["t", "u"])


def test_a_manifest_with_only_train_and_test_lends_validation_from_train():
    corpus = [dialogue(i, split="train" if i else "test") for i in range(9)]
    train, validation, test = names(split_dialogues(corpus, 0))
    assert (len(train), len(validation), test) == (6, 2, ["0"])


def test_every_part_has_both_classes_whenever_that_is_possible():
    draw = random.Random(0)
    for seed in range(300):
        kinds = draw.choices(["h", "e", "he", ""], k=draw.randint(3, 9))
        corpus = [dialogue(i, kind) for i, kind in enumerate(kinds)]
        if min(sum(label in kind for kind in kinds) for label in "he") < 3:
            with pytest.raises(InputError):
                split_dialogues(corpus, seed)
        else:
            for part in parts(split_dialogues(corpus, seed)):
                assert {pause.is_end for item in part for pause in item.pauses} == {True, False}


@pytest.mark.parametrize(
    ("count", "facts", "cause"),
    [
        (2, {}, "Too few dialogues"),
        (9, {"classes": "e"}, "one class"),
        (9, {"classes": "h", "speakers": "a"}, "one speaker"),
    ],
)
def test_the_cause_is_named(count, facts, cause):
    with pytest.raises(InputError, match=cause):
        split_dialogues([dialogue(i, **facts) for i in range(count)], 0)


def test_folds_test_every_dialogue_once_and_keep_groups_apart():
    corpus = [dialogue(i, group=str(i // 2)) for i in range(30)]
    folds = cross_validation(corpus, 5, 0, validation_share=1 / 3)
    assert [fold.test for fold in folds] == partition(corpus, 5, 0)
    assert Counter(item for fold in folds for item in fold.test) == Counter(corpus)
    for fold in folds:
        assert [len({item.group for item in part}) for part in parts(fold)] == [8, 4, 3]
