"""The deploy folder: the model and the detector as a package that installs without TensorFlow."""

import hashlib
import json
import logging
from pathlib import Path
from typing import Any

import turn_models
from turn_models.exporting import self_check, templating
from turn_models.exporting.verify import Quality
from turn_models.runtime.inputs.text import base_language
from turn_models.runtime.model_file import FORMAT_VERSION, read_info
from turn_models.training.run import Run

_PACKAGE = Path(turn_models.__file__).parent
# What detector/pyproject.toml installs.
_DETECTOR = (
    *("__init__.py", "__main__.py", "files.py", "options.py", "py.typed", "runtime/**/*"),
    *("cli/__init__.py", "cli/detect.py", "cli/flags.py", "cli/main.py"),
)
_log = logging.getLogger(__name__)


def contents(run: Run, model: bytes, quality: Quality) -> dict[str, bytes]:
    """The folder's files, by path. None holds audio, sentences, names or paths of the user's."""
    info = read_info(model, "The model")
    in_japanese = base_language(info.inputs.language) == "ja"
    # A run that was tuned from another may have begun as the ready-made model, so it is credited too.
    from_ready_made = info.model == "streaming" and bool(run.settings.starts_ready_made or run.settings.source_run)
    values = {
        "info": info,
        "japanese": in_japanese and info.inputs.vocabulary_words,
        "pretrained": from_ready_made or "sound" in info.inputs.names,
        "share_alike": from_ready_made and in_japanese,
        "version": f"{FORMAT_VERSION}+{hashlib.sha256(model).hexdigest()[:12]}",
        "model_bytes": len(model),
        "quality": quality,
        "dialogues": {part: len(names) for part, names in run.split.items()},
        "target_cut_in": run.settings.target_cut_in,
        "on_demo": str(run.settings.corpus) == "demo",
        "test": _test_figures(run.folder / "report" / "metrics.json"),
    }
    found = (path for pattern in _DETECTOR for path in sorted(_PACKAGE.glob(pattern)))
    sources = [path for path in found if path.is_file() and path.parent.name != "__pycache__"]
    return {
        **templating.render("deploy", values),
        **{f"src/{path.relative_to(_PACKAGE.parent).as_posix()}": path.read_bytes() for path in sources},
        "src/turn_models_deploy/self_check.py": Path(self_check.__file__).read_bytes(),
        "src/turn_models_deploy/expected.json": json.dumps(self_check.observe(model), indent=1).encode(),
        "model.tflite": model,
    }


def _test_figures(path: Path) -> dict[str, Any] | None:
    """Chosen one by one, since the rest of a report names speakers, scenarios and other runs."""
    if not path.exists():
        return None
    try:
        metrics = json.loads(path.read_bytes())
        return {
            "verdict": [metrics["verdict"]["headline"], *metrics["verdict"]["details"]],
            "auc": metrics["model"]["auc"]["value"],
            **{name: metrics["data"][name] for name in ("dialogues", "pauses", "holds", "synthetic", "upper_bound")},
        }
    except (ValueError, LookupError, TypeError, RecursionError):
        _log.warning("%s is damaged, so the model card has no test figures. Evaluate and export again.", path)
        return None
