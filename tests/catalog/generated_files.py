"""Writes the files that come from the declarations of ops, backends and commands: `make generated`."""

import json
from dataclasses import replace
from pathlib import Path

from ruamel.yaml import YAML

from bench.catalog.backends import BACKENDS, DEVICE_LIMITS
from bench.catalog.modes import MODES
from bench.catalog.ops import OPS
from bench.catalog.parameters import REQUIRED
from bench.catalog.support import unsupported_reason
from bench.records import Case
from bench.suite.load.loader import load_cases
from bench.suite.write.json_schema import suite_schema
from bench.suite.write.yaml_writer import suite_text
from tests.cli.command_reference import commands_text

ROOT = Path(__file__).parents[2]
FEATURES = {"mkl", "mkldnn", "torchscript", "metal_rewrite", "flash_grouped_heads"}
CPU_BACKENDS = [name for name, backend in BACKENDS.items() if backend.device == "cpu"]


def runs(case):
    return not unsupported_reason(case, OPS[case.op].workload(case.params), FEATURES)


def table(header, rows):
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def with_tables(page, **tables):
    """The page, with each table put between its two comments."""
    for name, text in tables.items():
        start = f"<!-- `make generated` writes the table of {name}. -->"
        end = f"<!-- End of the table of {name}. -->"
        page = f"{page[: page.index(start)]}{start}\n\n{text}\n\n{page[page.index(end) :]}"
    return page


def default_smoke(op):
    """The op's first example, on each of its layouts that takes it."""
    case = Case("", "", "", op.name, params=op.parse(op.examples[0]))
    backends = [name for name in ("dense", *op.layouts) if runs(replace(case, backend=name))]
    return {"name": op.name, "op": op.name, "params": op.examples[0], "backend": backends}


def smoke_suite(current):
    """Its benchmarks stay as they are, and each built-in op that has none gets one at the end."""
    benchmarks = YAML(typ="safe").load(current)["benchmarks"]
    present = {each["op"] for each in benchmarks}
    benchmarks += [default_smoke(op) for op in OPS.values() if op.built_in and op.name not in present]
    head = {"suite": "smoke", "description": "Every op and every CPU backend at small sizes. Under a minute."}
    comment = "Stored runs have these cases' ids, so only add to it. `make generated` does for a new op."
    return suite_text(head, {comment: benchmarks}, [])


def parameter_text(name, param):
    default = param.default[0] if isinstance(param.default, list) else param.default
    if default is REQUIRED or callable(default):
        shown = ""
    else:
        shown = f" `{default}`" if isinstance(default, str) else f" {json.dumps(default)}"
    return f"`{name}`{shown}" + (f" ({param.doc})" if param.doc else "")


def op_row(op):
    required, optional = [], []
    for name, param in op.params.items():
        if name != "input":
            (required if param.default is REQUIRED else optional).append(parameter_text(name, param))
    return f"`{op.name}`", op.params["input"].doc, ", ".join(required), ", ".join(optional)


def suites_page(current):
    rows = [op_row(op) for op in OPS.values() if op.built_in]
    return with_tables(current, ops=table(["Op", "`input`", "Required", "Optional, with defaults"], rows))


def modes_cell(case):
    on_cpu = [name for name, mode in MODES.items() if not mode.replays_graph]
    modes = [mode for mode in on_cpu if runs(replace(case, mode=mode))]
    missing = [mode for mode in on_cpu if mode not in modes]
    if len(modes) < len(missing):
        text = ", ".join(modes)
    else:
        text = f"all but {', '.join(missing)}" if missing else "all"
    return text + " *" * runs(replace(case, pass_="backward"))


def limit_rows():
    groups = {f"backend `{name}`": backend.limits for name, backend in BACKENDS.items()}
    groups |= {f"device `{name}`": each for name, each in DEVICE_LIMITS.items()}
    groups |= {f"mode `{name}`": mode.limits for name, mode in MODES.items()}
    for name, op in OPS.items():
        groups |= {f"`{name}`": op.limits, **{f"`{name}` on `{k}`": each for k, each in op.layouts.items()}}
    by_reason = {}
    for where, limits in groups.items():
        for limit in limits:
            by_reason.setdefault(limit.reason, []).append(where)
    return [(reason, ", ".join(places)) for reason, places in by_reason.items()]


def support_page(current):
    firsts = {}
    for case in load_cases([ROOT / "suites/smoke.yaml"], "forward and float32 and eager"):
        firsts.setdefault(case.op, case)
    rows = [
        [f"`{op}`", *(modes_cell(replace(firsts[op], backend=name)) for name in CPU_BACKENDS)]
        for op in OPS
        if op in firsts
    ]
    limits = table(["Reason", "Applies to"], limit_rows())
    return with_tables(current, modes=table(["Op", *CPU_BACKENDS], rows), limits=limits)


# Each function gives a file's new text from its current one. `support_page` reads the smoke suite.
GENERATORS = {
    "suites/smoke.yaml": smoke_suite,
    "docs/reference/suites.md": suites_page,
    "docs/reference/support.md": support_page,
    "docs/reference/commands.md": lambda current: with_tables(current, commands=commands_text()),
    "docs/suite.schema.json": lambda current: json.dumps(suite_schema(), indent=1) + "\n",
}

if __name__ == "__main__":
    for name, generate in GENERATORS.items():
        path = ROOT / name
        path.write_text(generate(path.read_text("utf-8")), "utf-8", newline="\n")
