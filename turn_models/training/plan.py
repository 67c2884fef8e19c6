"""Settles what a run will read and how, from its flags, its family and its training dialogues."""

import logging
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from turn_models.corpus.acoustics.audio import audio_info
from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.corpus.intentions import NO_INTENTIONS
from turn_models.features import words
from turn_models.features.audio import track_of
from turn_models.features.front_end import FRAMES_PER_S, samples_for
from turn_models.models.encoders import student
from turn_models.models.encoders.files import SMALL, encoder_file
from turn_models.models.family import Blueprint, family_of
from turn_models.runtime.errors import InputError
from turn_models.runtime.inputs.declared import AUDIO, INPUTS, TIMES, WORDS
from turn_models.runtime.inputs.spec import InputSpec
from turn_models.training.run import Run, front_ends_of
from turn_models.training.settings import DEFAULTS, NEEDS, TrainSettings

_INHERITED = ("layers", "units", "features", "window_ms", "sample_rate", "intention_weight")
_DEFAULTS_OF_VERSION_1 = {"window_ms": 640}  # which the flags.txt of its runs list
_PAUSES_FOR_EPOCH, _FEWEST_EPOCHS = 40, 5
_log = logging.getLogger(__name__)


def settle(
    settings: TrainSettings,
    dialogues: Sequence[LabelledDialogue],
    source: Run | None,
    tested: Sequence[LabelledDialogue] = (),
) -> TrainSettings:
    """The settings with nothing left unset. `source` is the run that is being fine-tuned.

    The model must be able to read the `tested` dialogues too, but they have no say in its sample rate.
    """
    family = family_of(settings.model)
    chosen: dict[str, Any] = {name: value for name, value in vars(settings).items() if value is not None}
    if source:
        # A streaming model can gain or lose an input, as from transcripts alone to a corpus with audio.
        for name in (
            "model",
            *_INHERITED,
            *(["speech_encoder"] if family.carries_state and not has_own_network(source) else ["inputs"]),
        ):
            value = getattr(source.settings, name)
            if value is not None and chosen.setdefault(name, value) != value:
                raise InputError(f"--init_from names a run with --{name}={value}, not {chosen[name]}. Use the same.")
    if settings.hold_weight > 1:
        chosen.setdefault("keep", "precision")
    chosen["inputs"] = _choose_inputs(settings.model, chosen.get("inputs"), family.reads, [*dialogues, *tested])
    if settings.starts_ready_made:
        # On little data, the validation part is too small to say when to stop.
        pauses = sum(len(dialogue.pauses) for dialogue in dialogues)
        chosen.setdefault("epochs", min(max(pauses // _PAUSES_FOR_EPOCH, _FEWEST_EPOCHS), DEFAULTS["epochs"]))
    chosen = DEFAULTS | family.defaults | chosen
    if AUDIO in NEEDS[chosen["inputs"]] and not chosen.get("sample_rate"):
        paths = {track.path for dialogue in dialogues for track in dialogue.tracks.values()}
        chosen["sample_rate"] = 16000 if min(audio_info(path).sample_rate for path in paths) >= 16000 else 8000
    if source and has_own_network(source):
        chosen["speech_encoder"] = settings.speech_encoder
    settled = replace(settings, **chosen)
    _check(settled, dialogues)
    return settled


def blueprint_of(settings: TrainSettings, train: Sequence[LabelledDialogue], source: Run | None = None) -> Blueprint:
    """All but the frames' statistics."""
    assert settings.inputs and settings.language
    family, lag_s = family_of(settings.model), settings.recognizer_lag_ms / 1000
    if source and has_own_network(source):
        return Blueprint(settings, replace(source.inputs, recognizer_lag_s=lag_s), source.front_ends)
    names = [
        name for name in family.inputs if name not in INPUTS or INPUTS[name].needs in (*NEEDS[settings.inputs], TIMES)
    ]
    if "whisper" in names and settings.speech_encoder == SMALL:
        names.remove("whisper")
    spec, vectors = InputSpec(tuple(names), language=settings.language, carries_state=family.carries_state), None
    if spec.needs(AUDIO):
        assert settings.sample_rate and settings.window_ms is not None
        window_samples = settings.window_ms * settings.sample_rate // 1000
        if "samples" in names:
            window_samples = samples_for(settings.window_ms * FRAMES_PER_S // 1000 or 1, settings.sample_rate)
        elif "sound" in names and "whisper" not in names:
            window_samples = min(window_samples, student.WINDOW_SAMPLES)
        spec = replace(spec, sample_rate=settings.sample_rate, window_samples=window_samples)
    if spec.needs(WORDS):
        spec = replace(spec, max_tokens=family.max_tokens, recognizer_lag_s=lag_s)
    if spec.vocabulary_words:
        sentences, known = words.training_sentences(train, spec), source.inputs.vocabulary if source else ()
        sources = (settings.text_corpus, settings.word_vectors)
        vocabulary, vectors = words.embedded_words(
            sentences, spec.language, settings.max_words, known, *sources, settings.seed
        )
        spec = replace(spec, vocabulary=vocabulary)

    def encoder(name: str) -> bytes:
        inherited = [each.graph() for each in source.front_ends if each.name == name] if source else []
        return next(filter(None, inherited), None) or encoder_file(name, settings.speech_encoder or SMALL)

    return Blueprint(settings, spec, front_ends_of(spec, settings, encoder), vectors=vectors)


def has_own_network(run: Run) -> bool:
    """A streaming run in format version 1 has layers that are no longer built, so it is fine-tuned as it stands."""
    return run.inputs.carries_state and run.settings.speech_encoder is None


def refuse_idle_flags(given: TrainSettings, settled: TrainSettings) -> None:
    """A flag that was set and cannot take effect. One at its default passes, as flags.txt lists them all."""
    family, needs = family_of(settled.model), NEEDS[settled.inputs or "both"]
    audio, words = (
        ("features", "window_ms", "sample_rate", "spec_augment", "speech_encoder"),
        ("max_words", "text_corpus", "word_vectors"),
    )
    model, inputs = f"--model={settled.model}", f"a run that reads {settled.inputs} alone"
    idle = dict.fromkeys(family.ignores, model)
    idle |= dict.fromkeys(() if settled.model == "fusion" else ("fusion", "initializer"), model)
    idle |= dict.fromkeys(() if "speech_encoder" in family.defaults else ("speech_encoder",), model)
    idle |= dict.fromkeys(() if AUDIO in needs else audio, inputs)
    idle |= dict.fromkeys(() if WORDS in needs else (*words, "hypotheses", "recognizer_lag_ms"), inputs)
    defaults = {field.name: field.default for field in fields(TrainSettings)} | DEFAULTS | family.defaults
    for name, where in idle.items():
        if (value := getattr(given, name)) not in (None, defaults[name], _DEFAULTS_OF_VERSION_1.get(name)):
            raise InputError(f"--{name}={value} has no effect on {where}. Leave it out.")


def check_readable(settings: TrainSettings, dialogues: Sequence[LabelledDialogue]) -> None:
    """That a trained model can be fed from these dialogues. The streaming one can do without words or sound."""
    assert settings.inputs
    lacking = _lacking(dialogues)
    if family_of(settings.model).carries_state:
        lacking.pop(WORDS, None)
    if settings.speech_encoder:
        lacking.pop(AUDIO, None)
    for name in lacking.keys() & set(NEEDS[settings.inputs]):
        raise InputError(f"This run needs a corpus with {lacking[name]}. Train with other --inputs to score it.")


def _choose_inputs(model: str, asked: str | None, reads: Sequence[str], dialogues: Sequence[LabelledDialogue]) -> str:
    if asked and asked not in reads:
        raise InputError(f"--model={model} cannot take --inputs={asked}. It takes: {', '.join(reads)}.")
    lacking = _lacking(dialogues)
    for option in [asked] if asked else reads:
        if not lacking.keys() & set(NEEDS[option]):
            if AUDIO in lacking and not asked and any(dialogue.tracks for dialogue in dialogues):
                _log.warning("No audio is used: that takes %s.", lacking[AUDIO])
            return option
    missing = next(lacking[name] for name in NEEDS[asked or reads[0]] if name in lacking)
    if asked and len(reads) > 1:
        raise InputError(f"--inputs={asked} needs a corpus with {missing}. Without --inputs, what it has is used.")
    fitting = [name for name, need in (("linguistic", WORDS), ("acoustic", AUDIO)) if need not in lacking]
    remedy = f"Give --model={fitting[0]}, or --model=streaming" if fitting else "Give --model=streaming"
    raise InputError(f"--model={model} needs a corpus with {missing}. {remedy}, which uses what there is.")


def _lacking(dialogues: Sequence[LabelledDialogue]) -> dict[str, str]:
    """The inputs that the dialogues cannot give, each with the end of a sentence that says so."""
    silent = [
        dialogue.name
        for dialogue in dialogues
        if (counted := [pause for pause in dialogue.pauses if pause.of_user]) and not any(map(track_of, counted))
    ]
    lacking = {}
    if silent:
        some = f"{len(silent)} dialogue(s), such as {silent[0]}, have" if len(silent) < len(dialogues) else "it has"
        lacking[AUDIO] = f"audio of the user, and {some} none"
    if not any(dialogue.has_text for dialogue in dialogues):
        unplaced = any(not dialogue.words_placed for dialogue in dialogues)
        lacking[WORDS] = (
            "a time for each word or IPU, and its rows span pauses" if unplaced else "words, and it has none"
        )
    return lacking


def _check(settings: TrainSettings, dialogues: Sequence[LabelledDialogue]) -> None:
    family = family_of(settings.model)
    needs_acts = settings.intention_weight or set(family.inputs) - set(INPUTS) or settings.unit == "utterance"
    if needs_acts and not any(pause.intention for dialogue in dialogues for pause in dialogue.pauses):
        raise InputError(NO_INTENTIONS)
    if settings.teacher and not (family.carries_state and settings.inputs in ("text", "both")):
        raise InputError("--teacher serves --model=streaming on a corpus with words. Leave it out.")
    if settings.window_ms and settings.window_ms % 10:
        raise InputError(f"--window_ms={settings.window_ms} does not suit this model. Give a multiple of 10.")
    if settings.speech_encoder and not 0 < (settings.window_ms or 0) <= family.defaults.get("window_ms", 10_000):
        raise InputError(f"A speech encoder hears up to {family.defaults['window_ms']} ms. Give such a --window_ms.")
    if family.carries_state and (settings.balance or settings.unit != "ipu"):
        raise InputError(f"--model={settings.model} learns from whole dialogues, so --balance and --unit do not apply.")
