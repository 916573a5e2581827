"""`bench compare --base-ref` on commits that change no kernel. Run it alone on the machine.

python tests/benchmarks/pull_requests.py FOLDER              50 commits, each against main
python tests/benchmarks/pull_requests.py FOLDER --most 10    the next 10 of them

FOLDER keeps the repository and each commit's outcome, so a second call goes on where the first stopped.
The suite has 10 cases in Python and 10 in a C++ extension, which is installed as editable. The commits edit
the docs, comments, Python that no kernel calls, and C++ that moves the kernels in their library.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from tests.compare.repositories import PACKAGE, SETUP, commit, environment, extension_source, git

BUILD = "python setup.py build_ext --inplace"
SHAPES = [64, 256], [512, 512]
# Each kernel's formula, and its reference.
IN_CPP = {
    "negate": ("-x", "-x"),
    "relu": ("x < 0 ? 0 : x", "x.relu()"),
    "cube": ("x * x * x", "x**3"),
    "softsign": ("x / (1 + fabsf(x))", "F.softsign(x)"),
    "sigmoid": ("1 / (1 + expf(-x))", "x.sigmoid()"),
}
IN_PYTHON = {
    "silu": ("x * x.sigmoid()", "F.silu(x)"),
    "rms_norm": ("x * (x.square().mean(-1, True) + 1e-6).rsqrt()", "F.rms_norm(x, x.shape[-1:], eps=1e-6)"),
    "softmax": ("(e := (x - x.amax(-1, True)).exp()) / e.sum(-1, True)", "x.softmax(-1)"),
    "gram": ("x @ x.T", "torch.einsum('ik,jk->ij', x, x)"),
    "centre": ("x - x.mean(0)", "x - x.sum(0) / len(x)"),
}


def functions(formulas):
    definitions = (f"def {name}(x):\n    return {formula}\n" for name, formula in formulas.items())
    return "\n".join(["import torch\nimport torch.nn.functional as F\n", *definitions])


def first_files():
    benchmarks = [
        {"name": name, "op": "custom", "call": f"fastops.{name}", "reference": f"references.py:{name}"}
        | {"matrix": {"shape": SHAPES}, "args": [{"shape": "$shape"}]}
        for name in (*IN_CPP, *IN_PYTHON)
    ]
    return {
        ".gitignore": "build\n*.so\n*.egg-info\n__pycache__\n",
        "README.md": "# fastops\n",
        "setup.py": SETUP,
        "csrc/ops.cpp": extension_source({name: (code, 1) for name, (code, _) in IN_CPP.items()}),
        "fastops/__init__.py": f"{PACKAGE}\nfrom .composite import *\n",
        "fastops/composite.py": functions({name: code for name, (code, _) in IN_PYTHON.items()}),
        "benchmarks/references.py": functions(
            {name: code for name, (_, code) in (IN_CPP | IN_PYTHON).items()}
        ),
        "benchmarks/kernels.yaml": json.dumps({"benchmarks": benchmarks}),
    }


def edit(number, files):
    """What the commit is, and the file that it changes."""
    rng = random.Random(number)
    terms = " + ".join(f"x * (x + {rng.randrange(99)})" for _ in range(rng.randrange(1, 40)))
    kind, name, text = [
        ("other C++", "csrc/ops.cpp", f"float unused_{number}(float x) {{ return {terms}; }}\n"),
        ("docs", "README.md", f"Note {number}.\n"),
        ("other Python", "fastops/composite.py", f"def unused_{number}(x):\n    return {terms}\n"),
        ("a C++ comment", "csrc/ops.cpp", f"// Note {number}.\n"),
        ("a Python comment", "fastops/__init__.py", f"# Note {number}.\n"),
    ][number % 5]
    return kind, {name: text + files[name]}


def compare(folder, *options):
    command = [folder / "env/bin/bench", "compare", "benchmarks/kernels.yaml", "--base-ref", "main"]
    command += ["--build", BUILD, "--results", folder / "results", "--json", *options]
    began, variables = time.monotonic(), os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
    done = subprocess.run(command, cwd=folder / "repo", env=variables, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    verdicts = [
        (f"{r['name']} {r['label']}", r["verdict"], r["ratio"]) for r in json.loads(done.stdout)["results"]
    ]
    return {
        "seconds": time.monotonic() - began,
        "kept": "Building commit" not in done.stderr,
        "verdicts": verdicts,
    }


def set_up(folder):
    """Ends with the base's build kept."""
    commit(folder / "repo", first_files())
    python, _ = environment(folder / "env")
    install = [
        python,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-build-isolation",
        "--no-index",
        "--editable",
        ".",
    ]
    subprocess.run(install, cwd=folder / "repo", check=True)
    compare(folder, "-k", "negate", "--threshold", "100")


def summarise(outcomes):
    verdicts = Counter(verdict for each in outcomes for _, verdict, _ in each["verdicts"])
    alarms = [
        each for each in outcomes if {"slower", "broken"} & {verdict for _, verdict, _ in each["verdicts"]}
    ]
    print(f"{len(outcomes)} commits, {len(alarms)} with an alarm. Verdicts: {dict(verdicts)}")
    print(f"In doubt: {verdicts['inconclusive'] / verdicts.total():.1%} of {verdicts.total()} cases")
    if seconds := sorted(each["seconds"] for each in outcomes if each["kept"]):
        spread = f"{seconds[0]:.1f} to {seconds[-1]:.1f} s, median {statistics.median(seconds):.1f} s"
        print(f"With the base kept: {spread}; {sum(s < 30 for s in seconds)} of {len(seconds)} under 30 s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--commits", type=int, default=50)
    parser.add_argument("--most", type=int, help="stop after so many more")
    given = parser.parse_args()
    folder, record = given.folder, given.folder / "outcomes.jsonl"
    if not record.exists():
        set_up(folder)
        record.touch()
    outcomes, files = list(map(json.loads, record.read_text().splitlines())), first_files()
    git(folder / "repo", "switch", "--force", "--detach", outcomes[-1]["commit"] if outcomes else "main")
    files = {name: (folder / "repo" / name).read_text() for name in files}
    for number in range(len(outcomes), given.commits)[: given.most]:
        kind, changed = edit(number, files)
        files |= changed
        outcomes.append(
            made := {"commit": commit(folder / "repo", changed, f"Edit {kind}"), **compare(folder)}
        )
        with record.open("a") as file:
            print(json.dumps(made), file=file)
        others = [
            f"{name} {verdict} {ratio or 0:.3f}"
            for name, verdict, ratio in made["verdicts"]
            if verdict != "same"
        ]
        print(
            f"{number + 1}. {kind}: {made['seconds']:.1f} s. {'; '.join(others) or 'All the same'}",
            flush=True,
        )
    if outcomes:
        summarise(outcomes)


if __name__ == "__main__":
    main()
