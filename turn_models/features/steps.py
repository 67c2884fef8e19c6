"""Dialogues as a table with a row for each step of a model: its inputs, and what really followed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, product
from typing import Any

import numpy as np
import tensorflow as tf

from turn_models.corpus.dialogue import LabelledDialogue, Pause
from turn_models.corpus.intentions import INTENTIONS
from turn_models.features.audio import AudioStore, FrontEnd, track_of
from turn_models.features.block_cache import cached_block
from turn_models.features.heard import Condition, Heard, as_heard
from turn_models.features.teacher import TeacherStates
from turn_models.features.turn_history import ANNOTATED_INPUTS
from turn_models.progress import progress
from turn_models.runtime.errors import InputError
from turn_models.runtime.inputs.declared import AUDIO, TIMES, WORDS, Moment
from turn_models.runtime.inputs.spec import InputSpec
from turn_models.runtime.inputs.timing import Context
from turn_models.runtime.policy import PAUSE_S

UNKNOWN = -1  # a target that is left out of its loss
MOST_ACTS = 24
_MANY_IPUS, _CACHED_IPUS = 4000, 15_000
CONDITIONS = tuple(Condition)  # the target `condition` is an index into these


@dataclass(frozen=True)
class Steps:
    """Rows are in order of dialogue, speaker and time. A pause has a further row for each late word."""

    spec: InputSpec
    inputs: dict[str, np.ndarray]  # all but the audio
    targets: dict[str, np.ndarray]
    pauses: list[Pause | None]
    dialogue: np.ndarray  # the index of the row's dialogue
    from_s: np.ndarray  # the time into the pause from which the row holds
    previous: np.ndarray  # the row whose state this one starts from, or -1
    settled: np.ndarray  # whether the row is the last word on its speech, so that its state is carried on
    audio: Sequence[AudioStore] = ()
    teacher_states: TeacherStates | None = None

    def __len__(self) -> int:
        return len(self.pauses)

    def sequences(self) -> list[np.ndarray]:
        """The settled rows of each speaker in each dialogue."""
        rows = np.flatnonzero(self.settled)
        return np.split(rows, np.flatnonzero(self.previous[rows] < 0)[1:])

    @cached_property
    def lengths(self) -> np.ndarray:
        """Of each row's sequence of frames or words, where those differ."""
        ragged = [store.lengths for store in self.audio if store.front_end.shape[0] is None]
        words = [
            np.count_nonzero(self.inputs[name].reshape(len(self), -1), axis=1)
            for name in self.spec.needs(WORDS)
            if name in self.inputs
        ]
        return [*ragged, *words, np.zeros(len(self), int)][0]

    def batch(self, rows: Any) -> dict[str, tf.Tensor]:
        """Inputs and targets, for rows in any shape. It serves eagerly and as an operation of a dataset."""
        batch = {name: tf.gather(values, rows) for name, values in self._columns.items()}
        for store in self.audio:
            batch |= store.windows(rows)
        if self.teacher_states:
            batch["taught"] = tf.gather(self.teacher_states.vectors, tf.maximum(batch["teacher_row"], 0))
        for name in () if self.spec.carries_state else set(self.spec.needs(WORDS)) & set(batch):
            # Positions that are padding in every row would only cost time.
            batch[name] = batch[name][:, : tf.reduce_max(tf.math.count_nonzero(batch[name], 1))]
        return batch

    @cached_property
    def _columns(self) -> dict[str, tf.Tensor]:
        with tf.init_scope():
            return {name: tf.constant(values) for name, values in (self.inputs | self.targets).items()}


def common_acts(dialogues: Sequence[LabelledDialogue]) -> tuple[str, ...]:
    counts = Counter(ipu.segments[-1].act for dialogue in dialogues for ipu in dialogue.ipus)
    return tuple(act for act, _ in counts.most_common() if act)[:MOST_ACTS]


@dataclass(frozen=True)
class StepMaker:
    """Makes the table for one model. It holds nothing that was fitted outside the training part."""

    inputs: InputSpec
    front_ends: Sequence[FrontEnd] = ()
    needs_intention: bool = False  # Aldeneh's protocol drops an utterance that has none

    @property
    def conditions(self) -> Sequence[Condition]:
        """Those that make a difference to this model."""
        if not self.inputs.carries_state:
            return [Condition.NORMAL]
        return CONDITIONS if self.inputs.needs(WORDS) else [Condition.NORMAL, Condition.SILENT_ROBOT]

    def counts(self, pause: Pause) -> bool:
        """Whether the model can be given this pause."""
        listens = self.inputs.requires_audio or (self.inputs.needs(AUDIO) and pause.dialogue.tracks)
        return bool((not listens or track_of(pause)) and (pause.intention or not self.needs_intention))

    def steps(
        self,
        dialogues: Sequence[LabelledDialogue],
        conditions: Sequence[Condition] = (Condition.NORMAL,),
        acts: Sequence[str] = (),
        teacher_states: TeacherStates | None = None,
    ) -> Steps:
        """A model with no state gets rows for its pauses alone.

        In a large corpus, each dialogue is given under the first condition and, in turn, one of the others.
        """
        first, *others = conditions
        ipus = sum(len(dialogue.ipus) for dialogue in dialogues)
        turns = len(others) if others and ipus > _MANY_IPUS else 1
        blocks: dict[str, list[np.ndarray]] = defaultdict(list)
        pauses: list[Pause | None] = []
        for number, dialogue in enumerate(progress(dialogues, "Preparing")):
            given = [first, *others[number % turns :: turns]]
            make = partial(self._block, dialogue, given, acts, bool(others), teacher_states)
            if ipus > _CACHED_IPUS and not teacher_states:
                how = [repr(self.inputs), self.needs_intention, list(map(str, given)), acts, bool(others)]
                block = cached_block(dialogue, how, make)
            else:
                block = make()
            if block:
                by_index = {pause.index: pause for pause in dialogue.pauses}
                block["previous"] += np.where(block["previous"] < 0, 0, len(pauses))
                block["dialogue"] = np.full(len(block["previous"]), number)
                pauses += map(by_index.get, block.pop("pause").tolist())
            for name, values in block.items():
                blocks[name].append(values)
        if not any(pauses):
            raise InputError("These dialogues have no pause that the model can read. Check them with `inspect`.")
        table = {name: np.concatenate(blocks.pop(name)) for name in list(blocks)}
        order = {name: table.pop(name) for name in ("dialogue", "from_s", "previous", "settled")}
        inputs = {name: table.pop(name) for name in self.inputs.names if name in table}
        audio = [AudioStore(pauses, front_end, self.inputs) for front_end in self.front_ends]
        return Steps(self.inputs, inputs, table, pauses, audio=audio, teacher_states=teacher_states, **order)

    def _block(
        self,
        dialogue: LabelledDialogue,
        conditions: Sequence[Condition],
        acts: Sequence[str],
        for_training: bool,
        teacher_states: TeacherStates | None,
    ) -> dict[str, np.ndarray]:
        """One dialogue's columns. `previous` counts from its first row, and `pause` is the IPU's index or -1."""
        columns: dict[str, list[Any]] = defaultdict(list)
        closing = _sentence_ends(dialogue) if self.inputs.carries_state and for_training else set()
        for condition, speaker in product(conditions, dialogue.speakers):
            first = len(columns.get("pause", ()))
            for pause, row in self._rows(dialogue, speaker, condition, first, acts, closing, teacher_states):
                columns["pause"].append(pause.index if pause else -1)
                for name, value in row.items():
                    columns[name].append(value)
        return {name: np.array(values, _TYPES.get(name)) for name, values in columns.items()}

    def _rows(
        self,
        dialogue: LabelledDialogue,
        speaker: str,
        condition: Condition,
        number: int,
        acts: Sequence[str],
        closing: set[tuple[str, float]],
        teacher_states: TeacherStates | None,
    ) -> Iterator[tuple[Pause | None, dict[str, Any]]]:
        """One speaker's rows, the first of which has this number in the dialogue."""
        spec, context, previous = self.inputs, Context(), -1
        annotated = {name: values(dialogue) for name, values in ANNOTATED_INPUTS.items() if name in spec.names}
        for heard in as_heard(dialogue, speaker, spec, condition):
            pause = heard.pause if heard.pause and self.counts(heard.pause) else None
            if not (pause or self.inputs.carries_state):
                continue
            views = heard.views if pause else ((PAUSE_S, heard.speech),)
            shared: dict[str, Any] = _targets(pause) | {"previous": previous}
            if pause:
                shared |= {name: values[pause.index] for name, values in annotated.items()}
            if self.inputs.carries_state:
                act = heard.ipu.segments[-1].act
                shared["act"] = acts.index(act) if act in acts else UNKNOWN
                shared["condition"] = CONDITIONS.index(condition)
                shared["completes"] = _completions(heard, spec, closing)
            if teacher_states:
                count = len(spec.tokens(heard.speech)) if heard.speech.by_user else 0
                first = teacher_states.first.get((dialogue, speaker, heard.speech.start_s), 0)
                shared["teacher_row"] = _newest_first(range(first, first + count), spec)
            for from_s, speech in views:
                values = spec.values(Moment(speech, context, spec.blank.window), WORDS, TIMES)
                yield pause, shared | values | {"from_s": from_s, "settled": from_s == views[-1][0]}
            number += len(views)
            if self.inputs.carries_state:
                context, previous = context.after(heard.speech), number - 1


_TYPES = {
    "is_end": np.int8,
    "gap_s": np.float32,
    "intention": np.int8,
    "act": np.int8,
    "condition": np.int8,
    "completes": np.int8,
    "teacher_row": np.int32,
}


def _targets(pause: Pause | None) -> dict[str, float]:
    return {
        "is_end": pause.is_end if pause else UNKNOWN,
        "gap_s": pause.gap_s if pause else 0.0,
        "intention": INTENTIONS.index(pause.intention) if pause and pause.intention else UNKNOWN,
    }


def _sentence_ends(dialogue: LabelledDialogue) -> set[tuple[str, float]]:
    """Who ends each annotated sentence unit, and when. A recognizer's words cannot be matched to them."""
    if dialogue.hypotheses or not dialogue.has_text:
        return set()
    rows = (row for row in dialogue.segments if row.utterance)
    return set({(row.speaker, row.utterance): (row.speaker, row.end_s) for row in rows}.values())


def _completions(heard: Heard, spec: InputSpec, closing: set[tuple[str, float]]) -> list[int]:
    """For each token, newest first, whether a sentence unit ends with it."""
    flags: list[int] = []
    if closing and heard.speech.by_user:
        rows = heard.ipu.segments
        offsets = accumulate(len(row.text) - row.text.count(" ") for row in rows)
        ends = {offset for offset, row in zip(offsets, rows, strict=True) if (row.speaker, row.end_s) in closing}
        flags = [offset in ends for offset in accumulate(map(len, spec.tokens(heard.speech)))]
    return _newest_first(flags, spec)


def _newest_first(of_tokens: Sequence[int], spec: InputSpec) -> list[int]:
    return [*of_tokens[::-1], *[UNKNOWN] * spec.max_tokens][: spec.max_tokens]
