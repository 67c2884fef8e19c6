"""`python -m turn_models_deploy` is the self-check."""

import json
import sys
from pathlib import Path

from turn_models.runtime import InputError
from turn_models_deploy import MODEL
from turn_models_deploy.self_check import differences, observe

try:
    problems = differences(json.loads(Path(MODEL).with_name("expected.json").read_bytes()), observe(Path(MODEL)))
except InputError as error:
    problems = [str(error)]
if problems:
    sys.exit("\n".join(["The self-check failed.", *problems, "Install the folder again, in a new environment."]))
print(f"The self-check passed: {MODEL} gives the stored outputs.")
