"""`turn-models inspect`."""

import gc
import json
import sys

from turn_models.corpus.inspection import InspectSettings, inspect_corpus
from turn_models.corpus.inspection_text import describe
from turn_models.corpus.load import collector_paused, describe_problems
from turn_models.runtime.errors import InputError

SETTINGS = InspectSettings
POSITIONAL = "corpus"


def run(settings: InspectSettings) -> None:
    with collector_paused():
        figures = inspect_corpus(settings)
        gc.freeze()  # the process is about to end, and freeing a large corpus row by row takes a second
    if settings.json:
        print(json.dumps(figures, ensure_ascii=sys.stdout.encoding != "utf-8", indent=1))
    elif figures["dialogues"]:
        print(describe(figures))
    if figures["problems"]:
        raise InputError(describe_problems(figures["problems"]))
