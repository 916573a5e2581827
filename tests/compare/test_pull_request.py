"""docs/pull-request.yml, as written, on a C++ extension that is installed as editable."""

import json
import os
import subprocess
from pathlib import Path

from ruamel.yaml import YAML

from bench.store.reader import open_store
from tests.compare.repositories import PACKAGE, SETUP, commit, contents, environment, extension_source, git

WORKFLOW = YAML().load(Path(__file__).parents[2] / "docs/pull-request.yml")
REFERENCES = {"slowed": "torch.neg", "spoilt": "torch.relu", "left": "torch.abs", "added": "torch.square"}


def project(**kernels):
    benchmarks = [
        {"name": name, "op": "custom", "call": f"fastops.{name}", "reference": REFERENCES[name]}
        | {"args": [{"shape": [2**16]}]}
        for name in kernels
    ]
    return {
        "csrc/ops.cpp": extension_source(kernels),
        WORKFLOW["env"]["SUITE"]: json.dumps({"benchmarks": benchmarks}),
    }


def test_the_workflow_gives_a_fork_nothing_to_write_with():
    (job,) = WORKFLOW["jobs"].values()
    assert (WORKFLOW["on"], WORKFLOW["permissions"]) == ("pull_request", {"contents": "read"})
    assert "secrets" not in str(job) and not any("${{" in step.get("run", "") for step in job["steps"])


def test_a_branch_that_slows_breaks_adds_and_leaves_a_kernel_gets_those_four_answers(tmp_path):
    origin, clone, summary = tmp_path / "origin", tmp_path / "my clone", tmp_path / "summary.md"
    files = {"setup.py": SETUP, "fastops/__init__.py": PACKAGE, "benchmarks/requirements.txt": "torch"}
    files[".gitignore"] = "build\n*.so\n*.egg-info\n__pycache__\n"
    left = "x < 0 ? -x : x", 1
    commit(origin, files | project(slowed=("-x", 1), spoilt=("x < 0 ? 0 : x", 1), left=left))
    git(tmp_path, "clone", origin, clone)
    git(clone, "switch", "--detach")
    commit(clone, project(slowed=("-x", 30), spoilt=("x < 1 ? 0 : x", 1), left=left, added=("x * x", 1)))

    python, packages = environment(tmp_path / "env")
    variables = {**os.environ, **WORKFLOW["env"], "PATH": f"{python.parent}:{os.environ['PATH']}"}
    variables |= {"GITHUB_BASE_REF": "main", "GITHUB_STEP_SUMMARY": summary, "RUNNER_TEMP": tmp_path}
    variables |= {"PIP_NO_INDEX": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}

    def shell(script):
        return subprocess.run(
            ["bash", "-ec", script], cwd=clone, env=variables, capture_output=True, text=True
        )

    installed = shell("pip install --no-build-isolation --editable .")
    assert list(packages.glob("__editable__*finder.py")), installed
    before = contents(clone / ".git"), contents(packages)
    (job,) = WORKFLOW["jobs"].values()
    commands = [step["run"] for step in job["steps"] if not step.get("run", "sudo").startswith("sudo")]
    # At so wide a threshold, no noise can change a verdict.
    scripts = [each.replace(" --build", " --threshold 200 --build") for each in commands]
    done = list(map(shell, scripts))
    assert [each.returncode for each in done] == [0, 1, 0], done
    assert (contents(clone / ".git"), contents(packages)) == before
    assert not git(clone, "status", "--porcelain")

    results = {each.case.name: each for each in open_store(tmp_path / "results").find().read().results}
    verdicts = {name: each.verdict.verdict for name, each in results.items()}
    assert verdicts == {"slowed": "slower", "spoilt": "broken", "left": "same", "added": "new"}
    assert results["added"].status == "ok" and results["added"].time_ns
    text = summary.read_text()
    assert (
        "1 broken, 1 slower, 1 new, 1 same" in text and "Cause for slowed" in text and "wrong in head" in text
    )
    assert "added" in (tmp_path / "comparison.html").read_text()
