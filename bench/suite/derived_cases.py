"""Makes a case from another with new parameters, and writes a case out as a suite."""

from dataclasses import replace
from typing import Any

from bench.catalog.axes import non_default_axes
from bench.catalog.ops import OPS
from bench.catalog.tensor_specs import without_file_keys
from bench.records import Case, Code
from bench.serialisation import Json, to_json
from bench.suite.load import case_ids
from bench.suite.load.code_keys import CPP_KEYS, FUNCTION_KEYS
from bench.suite.write.yaml_writer import flow_style


def revised(case: Case, params: Json, **axes: Any) -> Case:
    """The case with other canonical parameters. Raises Invalid if they do not fit together."""
    op = OPS[case.op]
    op.workload(params)
    changed = replace(case, params=params, label=op.label(params), matrix={}, expect=None, **axes)
    point = case_ids.point_digest(case.suite, case.name, op, params, case.code, case.cold)
    own_id = case_ids.case_id(point, changed.axes, case.rival)
    return replace(changed, id=own_id, flops=None, bytes=None, density=None)


def _keywords(code: Code) -> Json:
    """The keys that give the call and its reference their own keywords. The last case is the call's."""
    kernel = {"kwargs": code.kwargs} | ({"setup": code.setup} if code.reference and code.setup else {})
    if code.kwargs_of_reference == ({} if code.reference else code.kwargs):
        return {"rivals": {"kernel": kernel}} if code.kwargs else {}
    first = {"call": code.reference or code.call, "kwargs": code.reference_kwargs}
    moved = dict.fromkeys(("reference", "setup") if code.reference else ())
    return moved | {"rivals": {"reference": first, "kernel": kernel}}


def as_yaml(case: Case) -> str:
    """A suite of this one case, to be saved beside the suite that it came from. Each key is one line."""
    op, code = OPS[case.op], to_json(case.code)
    params = without_file_keys(op.non_defaults(case.params), ("digest", "entries"))  # the loader added those
    functions = {name: code[name] for name in FUNCTION_KEYS}
    if case.op == "problem":
        problem, solution = (str(code[name]).rpartition(":")[0] for name in ("reference", "call"))
        functions = {"problem": problem, "solution": solution * (solution != problem)}
        params = case.params["sizes"]
    keys = {
        "name": case.name,
        "op": case.op,
        **{name: each for name, each in (functions | {key: code[key] for key in CPP_KEYS}).items() if each},
        **(params if op.takes_args else {"params": params}),
        **_keywords(case.code),
        **non_default_axes(case.axes),
        **({"whole_domain": True} if case.whole_domain else {}),
        **({"variation": case.variation} if case.variation else {}),
        **({"tolerance": case.tolerance.public()} if case.tolerance else {}),
    }
    lines = [f"{name}: {flow_style(value)}" for name, value in keys.items() if value is not None]
    imports = f"imports: {flow_style(code['imports'])}\n" if code["imports"] else ""
    return f"{imports}benchmarks:\n  - " + "\n    ".join(lines) + "\n"
