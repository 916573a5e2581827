"""What actionlint does not check in the workflows."""

import re
from pathlib import Path

from ruamel.yaml import YAML

ROOT = Path(__file__).parents[1]
WORKFLOWS = [
    ROOT / name for name in ("docs/nightly.yml", "docs/pull-request.yml", ".github/workflows/tests.yml")
]
# Earlier versions need Node.js 20, which the hosted runners no longer have.
OLDEST_ACTIONS = {
    "checkout": 5,
    "setup-python": 6,
    "upload-pages-artifact": 5,
    "deploy-pages": 5,
    "upload-artifact": 6,
}


def test_each_action_is_recent_enough_to_run():
    used = [pair for path in WORKFLOWS for pair in re.findall(r"actions/([\w-]+)@v(\d+)", path.read_text())]
    assert len(used) >= len(OLDEST_ACTIONS)
    assert [name for name, version in used if int(version) < OLDEST_ACTIONS[name]] == []


def test_a_patch_release_of_python_is_asked_only_of_a_fixed_system():
    """Old patch releases are not built for each new system."""
    job = YAML().load(WORKFLOWS[0])["jobs"]["measure"]
    (version,) = (
        step["with"]["python-version"] for step in job["steps"] if "setup-python" in step.get("uses", "")
    )
    assert version.count(".") == 2 and "latest" not in job["runs-on"]
