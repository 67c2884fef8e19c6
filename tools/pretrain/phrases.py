"""Teaches the reader's first layers from text alone: after each word, what comes next, and whether a sentence ends."""

import logging
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import keras
import numpy as np
from keras import layers

from tools.pretrain.texts import read_dialogues
from turn_models.corpus.dialogue import Dialogue
from turn_models.models.streaming import read_pieces
from turn_models.runtime.inputs.pieces import UNITS, pieces, units
from turn_models.runtime.inputs.timing import Context, Speech, Word

GOES_ON, COMMA, SENTENCE, TURN, QUESTION = range(5)  # what follows a unit
_COMMON_UNITS = 255
_WINDOWS = 1_400_000
_log = logging.getLogger(__name__)

MarkedTurn = list[tuple[str, int]]  # each unit, and what follows it


def written_turns(path: Path, language: str) -> Iterator[MarkedTurn]:
    for dialogue in read_dialogues(path):
        for _, lines in groupby(dialogue, lambda turn: turn[0]):
            turn: MarkedTurn = []
            for clause, mark in re.findall(r"([^.,?!。、？！]+)([.,?!。、？！]*)", ".".join(text for _, text in lines)):
                follows = QUESTION if set(mark) & set("?？") else COMMA if mark in (",", "、") else SENTENCE
                turn += _marked(units(clause, language), follows)
            yield _ended(turn)


def transcribed_turns(dialogues: Sequence[Dialogue]) -> Iterator[MarkedTurn]:
    """From English sentence units. One that was abandoned ends nothing."""
    for dialogue in dialogues:
        rows = sorted(dialogue.segments, key=lambda row: int(row.utterance))
        sentences = [list(words) for _, words in groupby(rows, lambda row: row.utterance)]
        for _, own in groupby((each for each in sentences if each[0].act != "b"), lambda words: words[0].speaker):
            turn: MarkedTurn = []
            for words in own:
                act = words[-1].act
                follows = QUESTION if act.startswith("q") else COMMA if act in ("%", "fh", "fg", "h") else SENTENCE
                turn += _marked(units(" ".join(word.text for word in words), "en"), follows)
            yield _ended(turn)


def _marked(said: Sequence[str], follows: int) -> MarkedTurn:
    return [(unit, follows if number == len(said) else GOES_ON) for number, unit in enumerate(said, 1)]


def _ended(turn: MarkedTurn) -> MarkedTurn:
    return [*turn[:-1], (turn[-1][0], TURN)] if turn and turn[-1][1] == SENTENCE else turn


def train_phrases(turns: list[MarkedTurn], language: str, start: keras.Model | None) -> keras.Model:
    """A model whose layers have the names of the streaming model's, which can then inherit them."""
    chance, turns = random.Random(0), [turn for turn in turns if turn]
    common = Counter(unit for turn in turns for unit, _ in turn).most_common(_COMMON_UNITS)
    ranks = {unit: rank for rank, (unit, _) in enumerate(common, 1)}
    ids, follows, upcoming = [], np.full((_WINDOWS, UNITS), -1, np.int16), np.full((_WINDOWS, UNITS), -1, np.int16)
    for row, turn in enumerate(chance.choices(turns, [len(turn) + 2 for turn in turns], k=_WINDOWS)):
        stop = min(chance.randint(1, len(turn) + UNITS // 2), len(turn))
        window = turn[max(0, stop - UNITS) : stop]
        speech = Speech(True, 0, 1, (Word(" ".join(unit for unit, _ in window), 0),))
        ids.append(pieces(speech, Context(), language).astype(np.int16))
        follows[row, UNITS - len(window) :] = [mark for _, mark in window]
        after = [ranks.get(unit, 0) for unit, _ in turn[stop - len(window) + 1 : stop + 1]]
        upcoming[row, UNITS - len(window) :][: len(after)] = after

    given = keras.Input(ids[0].shape, dtype="int32")
    states, _ = read_pieces(given, dropout=0.1)
    model = keras.Model(given, [layers.Dense(QUESTION + 1)(states), layers.Dense(_COMMON_UNITS + 1)(states)])
    for layer in (layer for layer in model.layers if start and layer.name in ("piece_vectors", "phrases")):
        layer.set_weights(start.get_layer(layer.name).get_weights())  # type: ignore[union-attr]
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=-1)
    rate = keras.optimizers.schedules.CosineDecay(0.008, _WINDOWS // 256)
    model.compile(keras.optimizers.AdamW(rate, weight_decay=0.05), [loss, loss], loss_weights=[1, 0.4])
    history = model.fit(np.stack(ids), [follows, upcoming], batch_size=256, verbose=0)
    _log.info("Text: mean loss %.3f.", history.history["loss"][0])
    return model
