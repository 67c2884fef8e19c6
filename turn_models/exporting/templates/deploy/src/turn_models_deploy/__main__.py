"""`python -m turn_models_deploy` is the self-check."""

import json
import sys
from pathlib import Path

from turn_models_deploy import MODEL

try:
    from turn_models_deploy.self_check import differences, observe

    problems = differences(json.loads(Path(MODEL).with_name("expected.json").read_bytes()), observe(Path(MODEL)))
except (ImportError, AttributeError, ValueError) as error:  # another version of turn_models, or a damaged file
    problems = [str(error)]
if problems:
    sys.exit("\n".join(["The self-check failed.", *problems, "Install the folder again, in a new environment."]))
print(f"The self-check passed: {MODEL} gives the stored outputs.")
