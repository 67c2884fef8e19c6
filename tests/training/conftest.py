import csv

import numpy as np
import pytest

from turn_models.cli.main import main


@pytest.fixture(scope="session")
def write_corpus():
    """Model-written word salad, in which `over` mostly ends a turn and `and` mostly holds it."""

    def write(folder, dialogues=10, ipus=80, seed=0, informative=True):
        folder.mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(seed)
        for number in range(dialogues):
            rows, time_s, speaker = [], 0.0, 0
            for _ in range(ipus):
                ends = random.random() < 0.4
                cue = ends if informative and random.random() < 0.9 else random.random() < 0.4
                for word in [*random.choice(["north", "bridge", "river", "past"], 3), "over" if cue else "and"]:
                    rows.append(["AB"[speaker], round(time_s, 3), round(time_s := time_s + 0.3, 3), word])
                time_s += 0.21 + random.exponential(0.5)
                speaker ^= ends
            with (folder / f"d{number}.csv").open("w", newline="") as file:
                csv.writer(file).writerows([["speaker", "start", "end", "text"], *rows])
        return folder

    return write


@pytest.fixture
def corpus(write_corpus, tmp_path):
    return write_corpus(tmp_path / "corpus")


@pytest.fixture
def run(capsys):
    """A command in this process, which spares starting TensorFlow again. Gives all that it printed."""

    def call(*arguments, status=0):
        code = main(list(map(str, arguments)))
        printed = "".join(capsys.readouterr())
        assert code == status, printed
        return printed

    return call
