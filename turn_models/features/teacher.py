"""A pretrained language model as a teacher: what it makes of each word, for a small model to imitate.

It needs no labels, is used on the training part alone, and is not part of the trained model.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import numpy as np

from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.features.heard import Condition, as_heard
from turn_models.progress import progress
from turn_models.runtime.errors import InputError
from turn_models.runtime.inputs.spec import InputSpec
from turn_models.runtime.inputs.text import is_spaced

DIMENSIONS = 32
_WINDOW, _RUN_UP = 448, 64  # the teacher's own tokens
_SAMPLED_WORDS = 30_000  # from which the main directions of its states are found

Reader = Callable[[list[str]], np.ndarray]  # pieces of one text -> [pieces, width] the state after each


class TeacherStates:
    """`vectors[first[dialogue, speaker, start_s] + n]` is the teacher's view of that IPU's token `n`."""

    def __init__(self, dialogues: Sequence[LabelledDialogue], spec: InputSpec, read: Reader) -> None:
        self.first: dict[tuple[LabelledDialogue, str, float], int] = {}
        states = self._states(dialogues, spec, read)
        sampled: list[np.ndarray] = []
        while sum(map(len, sampled)) < _SAMPLED_WORDS and (more := next(states, None)) is not None:
            sampled.append(more)
        sample = np.concatenate(sampled)
        sample = sample[:: 1 + len(sample) // 10_000]
        mean, spread = sample.mean(0), sample.std(0) + 1e-6
        sample = (sample - mean) / spread
        variances, directions = np.linalg.eigh(sample.T @ sample / len(sample))
        basis = directions[:, -DIMENSIONS:] / np.sqrt(np.maximum(variances[-DIMENSIONS:], 1e-3))
        vectors = [(each - mean) / spread @ basis for each in chain(sampled, states)]
        self.vectors = np.concatenate(vectors, dtype=np.float32)

    def _states(self, dialogues: Sequence[LabelledDialogue], spec: InputSpec, read: Reader) -> Iterator[np.ndarray]:
        space = " " if is_spaced(spec.language) else ""
        count = 0
        for dialogue in progress(dialogues, "Asking the teacher"):
            speakers = dialogue.speakers
            heard = chain.from_iterable(as_heard(dialogue, who, spec, Condition.SILENT_ROBOT) for who in speakers)
            pieces: list[str] = []
            last = None
            for each in sorted(heard, key=lambda each: each.ipu.start_s):
                speaker = each.ipu.speaker
                self.first[dialogue, speaker, each.ipu.start_s] = count + len(pieces)
                for token in spec.tokens(each.speech):
                    cue = f"\n{chr(ord('A') + speakers.index(speaker) % 26)}:" if speaker != last else ""
                    pieces.append(cue + space + token)
                    last = speaker
            count += len(pieces)
            if pieces:
                yield read(pieces)


def language_model(name: str) -> Reader:
    """`name` is a causal language model's folder, or its name on the Hugging Face hub."""
    try:
        import torch
        import transformers
    except ImportError:
        raise InputError("--teacher needs PyTorch and Transformers: pip install '.[pretrained]' in a clone.") from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = transformers.AutoModel.from_pretrained(
            name, trust_remote_code=False, use_safetensors=True, dtype=torch.float32
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"--teacher={name} cannot be loaded. Give a folder, or a name such as distilbert/distilgpt2. "
            f"The cause: {str(error).splitlines()[0]}"
        ) from None

    def read(pieces: list[str]) -> np.ndarray:
        encoded = tokenizer(pieces, add_special_tokens=False)["input_ids"]
        ids, states = list(chain.from_iterable(encoded)), []
        for first in range(0, len(ids), _WINDOW):
            with torch.inference_mode():
                window = torch.tensor([ids[max(0, first - _RUN_UP) : first + _WINDOW]])
                layers = model(window, output_hidden_states=True).hidden_states
            # The last layer knows what comes next, and one further down what kind of sentence this is.
            both = torch.cat([layers[2 * len(layers) // 3][0], layers[-1][0]], 1)
            states.append(both[min(first, _RUN_UP) :].numpy())
        return np.concatenate(states)[np.cumsum(list(map(len, encoded))) - 1]

    return read
