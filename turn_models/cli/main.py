"""The `turn-models` command.

Each subcommand is the module of its name in this package. It gives `SETTINGS` (a settings class), `run(settings)`
and, if it takes an argument without a flag, `POSITIONAL`. It imports heavy libraries inside `run`.
"""

import importlib
import importlib.util
import io
import logging
import os
import sys
from collections.abc import Sequence

from turn_models.cli import flags
from turn_models.runtime.errors import InputError

COMMANDS = {
    "demo": "Train, evaluate, export and detect on the embedded synthetic corpus.",
    "inspect": "Show what a corpus holds, what was dropped, and every problem in it.",
    "label": "Find the speech in recordings, and write it as annotation files to correct.",
    "starter": "Write a ready-made model as a run, to evaluate or export.",
    "train": "Train an end-of-turn model on a corpus.",
    "evaluate": "Score a run against the timer and other detectors, and write the report.",
    "export": "Write a run's model as one quantized TFLite file, with a deploy folder.",
    "detect": "Find turn ends in a recording, a pipe or a microphone.",
    "study": "Run one of the papers' experiments.",
}


def main(arguments: Sequence[str] | None = None) -> int:
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    installed = {name: text for name, text in COMMANDS.items() if importlib.util.find_spec(f"{__package__}.{name}")}
    if command in COMMANDS.keys() - installed.keys():
        remedy = "run `pip install .` in a clone of turn_models, with Python 3.11 or 3.12"
        print(f"error: Only the detector is installed here. For `{command}`, {remedy}.", file=sys.stderr)
        return 2
    if command not in COMMANDS:
        asked = command in ("--help", "-h")
        listing = "\n".join(f"  {name:<9} {summary}" for name, summary in installed.items())
        problem = "" if asked else f"error: {command!r} is not a command.\n"
        print(f"{problem}usage: turn-models COMMAND [--help]\n\n{listing}", file=sys.stdout if asked else sys.stderr)
        return 0 if asked else 2

    module = importlib.import_module(f"turn_models.cli.{command}")
    positional = getattr(module, "POSITIONAL", None)
    if {"--help", "-h"} & set(rest):
        usage = f"usage: turn-models {command} [flags] {(positional or '').upper()}".rstrip()
        print(f"{usage}\n\n{COMMANDS[command]}\n\n{flags.describe(module.SETTINGS)}")
        return 0

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the locale may lack a transcript's letters
    log = logging.getLogger("turn_models")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    try:
        module.run(flags.parse(module.SETTINGS, rest, positional))
    except BrokenPipeError:
        # The reader, such as `head`, has what it wanted. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    return 0
