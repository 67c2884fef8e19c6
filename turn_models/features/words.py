"""The vocabulary and its word vectors, from the training part and the user's own text or vectors."""

import lzma
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import smart_open

from turn_models.cache import content_hash
from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.features.heard import Condition, as_heard
from turn_models.progress import progress
from turn_models.runtime.errors import InputError
from turn_models.runtime.inputs.declared import FIRST_WORD
from turn_models.runtime.inputs.spec import InputSpec
from turn_models.runtime.inputs.text import normalize, tokenize

DIMENSIONS = 100
UNKNOWN_RANGE = 0.25
_FEWEST_USES = 2  # a rarer word is left unknown, which is how a model learns what to do with unknown words
_MOST_LOADED = 200_000  # vector files list the commonest words first
_WORDS_TO_TRAIN_ON = 1_500_000  # Word2Vec goes over a small text more often
_SPREAD = 0.5


def training_sentences(dialogues: Sequence[LabelledDialogue], spec: InputSpec) -> list[list[str]]:
    """The tokens of each IPU, as the models will see them."""
    return [
        spec.tokens(heard.speech)
        for dialogue in progress(dialogues, "Tokenizing")
        for speaker in dialogue.speakers
        for heard in as_heard(dialogue, speaker, spec, Condition.SILENT_ROBOT)
    ]


def common_words(sentences: Sequence[Sequence[str]], max_words: int, inherited: Sequence[str]) -> tuple[str, ...]:
    """The words of the run that is being fine-tuned keep their places, and do not count against `max_words`."""
    counts = Counter(word for sentence in sentences for word in sentence)
    common = (word for word, uses in counts.most_common(max_words) if uses >= _FEWEST_USES)
    return tuple(dict.fromkeys([*inherited, *common]))


def embedded_words(
    sentences: list[list[str]],
    language: str,
    max_words: int,
    inherited: Sequence[str],
    text: Path | None,
    given: Path | None,
    seed: int,
) -> tuple[tuple[str, ...], np.ndarray]:
    """The common training words, then the commonest others that have a vector, and a vector for each token id."""
    if given:
        known = _load_vectors(given)
    else:
        known = _word2vec(sentences + (_read_sentences(text, language, content_hash(text)) if text else []), seed)
    seen = (word for sentence in sentences for word in sentence if word in known)
    common = common_words(sentences, max_words, inherited)
    vocabulary = tuple(dict.fromkeys([*common, *seen, *known]))[: max(max_words, len(common))]
    if given and not any(word in known for sentence in sentences for word in sentence):
        raise InputError(f"{given} has a vector for none of the corpus's words. Give vectors in its language.")
    size = len(next(iter(known.values()))) if known else DIMENSIONS
    random = np.random.default_rng(seed)
    vectors = random.uniform(-UNKNOWN_RANGE, UNKNOWN_RANGE, (FIRST_WORD + len(vocabulary), size))
    if rows := [rank for rank, word in enumerate(vocabulary) if word in known]:
        # Vectors from little text are small and point one way, which an LSTM is slow to see past.
        found = np.array([known[vocabulary[rank]] for rank in rows])
        found -= found.mean(0)
        vectors[FIRST_WORD + np.array(rows)] = _SPREAD * found / (found.std() + 1e-9)
    return vocabulary, vectors.astype(np.float32)


def _word2vec(sentences: list[list[str]], seed: int) -> dict[str, np.ndarray]:
    from gensim.models import Word2Vec
    from gensim.models.callbacks import CallbackAny2Vec

    epochs = int(np.clip(_WORDS_TO_TRAIN_ON / (1 + sum(map(len, sentences))), 3, 50))
    model = Word2Vec(vector_size=DIMENSIONS, min_count=_FEWEST_USES, seed=seed, workers=1)  # one worker repeats exactly
    model.build_vocab(sentences)
    if not len(model.wv):
        return {}
    with progress(None, "Word2Vec", epochs) as bar:
        counter: Any = CallbackAny2Vec()
        counter.on_epoch_end = lambda _: bar.update()
        model.train(sentences, total_examples=len(sentences), epochs=epochs, callbacks=[counter])
    return dict(zip(model.wv.index_to_key, model.wv.vectors, strict=True))


@lru_cache(maxsize=1)
def _read_sentences(path: Path, language: str, _content: str) -> list[list[str]]:
    try:
        with smart_open.open(path.absolute(), encoding="utf-8-sig") as file:
            lines = [line for line in file if line.strip()]
    except (UnicodeError, OSError, EOFError, lzma.LZMAError) as error:
        raise InputError(f"{path} cannot be read ({error}). Give UTF-8 text, with a sentence a line.") from None
    return [tokenize(line, language) for line in progress(lines, f"Tokenizing {path.name}")]


def _load_vectors(path: Path) -> dict[str, np.ndarray]:
    """Only the word2vec formats are read: gensim's own is a pickle, which would run code."""
    from gensim.models import KeyedVectors

    try:
        loaded = KeyedVectors.load_word2vec_format(
            str(path.absolute()), binary=".bin" in path.name.lower(), limit=_MOST_LOADED
        )
    except (ValueError, OSError, EOFError) as error:
        raise InputError(
            f"{path} is not in the word2vec format ({error}). Its first line gives the counts of words and "
            "dimensions; a binary file is named *.bin. gensim writes both with save_word2vec_format."
        ) from None
    known: dict[str, np.ndarray] = {}
    for word, vector in zip(loaded.index_to_key, loaded.vectors, strict=True):
        known.setdefault(normalize(word or ""), vector)
    return {word: vector for word, vector in known.items() if word and " " not in word}
