"""The deploy folder: the model and the runtime as a package that installs without TensorFlow."""

import hashlib
import json
import logging
from pathlib import Path
from typing import Any

import turn_models
from turn_models.exporting import self_check, templating
from turn_models.exporting.verify import Quality
from turn_models.runtime.model_file import FORMAT_VERSION, read_info
from turn_models.training.run import Run

_PACKAGE = Path(turn_models.__file__).parent
_FOR_DETECT = ("__init__", "__main__", "files", "options", "cli/__init__", "cli/main", "cli/flags", "cli/detect")
_log = logging.getLogger(__name__)


def contents(run: Run, model: bytes, quality: Quality) -> dict[str, bytes]:
    """The folder's files, by path. None holds audio, sentences, names or paths of the user's."""
    info = read_info(model, "The model")
    values = {
        "info": info,
        "japanese": info.inputs.vocabulary_words and info.inputs.language.lower().startswith("ja"),
        "version": f"{FORMAT_VERSION}+{hashlib.sha256(model).hexdigest()[:12]}",
        "model_bytes": len(model),
        "quality": quality,
        "dialogues": {part: len(names) for part, names in run.split.items()},
        "target_cut_in": run.settings.target_cut_in,
        "on_demo": str(run.settings.corpus) == "demo",
        "test": _test_figures(run.folder / "report" / "metrics.json"),
    }
    sources = [*(_PACKAGE / f"{name}.py" for name in _FOR_DETECT), *sorted((_PACKAGE / "runtime").rglob("*.py"))]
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
