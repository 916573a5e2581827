"""Whole modules. For `op: model`, `call` makes the module, and `args` and `kwargs` go to `forward`.

`op: problem` is a file in KernelBench's form, which makes its own model and inputs. Its parameters replace
sizes that the file assigns. The worker adds `args` once it has called `get_inputs`.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bench.catalog import parsers
from bench.catalog.dtypes import INTEGRAL
from bench.catalog.op import Limit, Op, Workload
from bench.catalog.ops.custom import CUSTOM, OpWithArgs, refuse_ambiguous
from bench.catalog.parameters import Param
from bench.catalog.parsers import Invalid
from bench.catalog.shared_limits import MKLDNN_ARITHMETIC, only_if
from bench.catalog.tensor_specs import SPARSE_LAYOUTS, DescribeFile, no_files
from bench.serialisation import Json

HUBS = ("timm", "hf")  # a model's name may start with one of these and a colon
ROOT = "(root)"  # the FQN of the model itself, which torch leaves empty
BASELINE = "model"  # the name of the problem's own model, as the rival of its solutions
STEPS = {"forward": ("inference",), "prefill": (), "decode": (), "train": ("training",)}
OPTIMIZERS = {"adamw": (), "sgd": ()}  # the first is the default


def hf_parts(name: str) -> tuple[str, str]:
    """Splits what follows `hf:` into the checkpoint and the class that loads it, which may be empty."""
    found = re.fullmatch(r"(..+):([A-Z]\w+)", name)
    return (found[1], found[2]) if found else (name, "")


def step_params(step: object, optimizer: object) -> Json:
    """Those that are not at their default, so that naming a default changes no id."""
    with parsers.within("step"):
        step = parsers.word("step", STEPS)(step or "forward")
    if optimizer and step != "train":
        raise Invalid(f"only the step `train` has an optimizer, and this step is `{step}`", "optimizer")
    with parsers.within("optimizer"):
        optimizer = parsers.word("optimizer", OPTIMIZERS)(optimizer or "adamw")
    return {
        key: value
        for key, value in {"step": step, "optimizer": optimizer}.items()
        if value != _PARAMS[key].default
    }


def _workload(params: Json) -> Workload:
    """The backend's layout applies to every floating input, since a model's layers cannot mix layouts."""
    operands = CUSTOM.workload(params).operands.items()
    return Workload({n: replace(o, takes_layout=o.spec.dtype not in INTEGRAL) for n, o in operands}, None)


class _OpWithSizes(Op):
    def parse(self, given: Mapping[str, Any], describe: DescribeFile = no_files) -> Json:
        refuse_ambiguous(given)
        for name in given:
            if not name.isidentifier():
                raise Invalid(f"{name!r} cannot be the name of a variable in a problem's file", name)
        return {"sizes": dict(sorted(given.items()))}

    def label(self, params: Json) -> str:
        shown = params["sizes"] | ({"shrink": params["shrink"]} if "shrink" in params else {})
        return " ".join(f"{name}={json.dumps(value)}" for name, value in shown.items())


def _problem_workload(params: Json) -> Workload:
    return _workload({"args": params.get("args", []), "kwargs": {}})


_LIMITS = (
    Limit("a whole model has no backward pass of its own: use `step: train`", lambda s: s.backward),
    Limit(
        "a model's step is not turned into TorchScript",
        lambda s: (
            "step" in s.case.params
            and (s.backend_layout == "mkldnn" or s.case.mode not in ("eager", "compile", "cuda_graph"))
        ),
    ),
    Limit(
        "a training step is run only eagerly",
        lambda s: s.case.params.get("step") == "train" and s.case.mode != "eager",
    ),
    Limit(
        "sparse layouts apply to single layers, not to a whole model: see `bench capture --sparsify`",
        lambda s: s.backend_layout in SPARSE_LAYOUTS,
    ),
    Limit(
        "a model converted to mkldnn is TorchScript, which torch.compile cannot take",
        lambda s: s.backend_layout == "mkldnn" and s.case.mode == "compile",
    ),
    *only_if(lambda s: s.backend_layout == "mkldnn", MKLDNN_ARITHMETIC),
)

_PARAMS = {
    **CUSTOM.params,
    "module": Param(str, None, ""),  # if there is one, only that part is called
    "step": Param(str, None, "forward"),
    "optimizer": Param(str, None, "adamw"),
}
_PROBLEM_LIMITS = (
    Limit("a problem is run forward only", lambda s: s.backward),
    Limit(
        "a problem's tensors are strided or channels-last",
        lambda s: s.backend_layout not in ("strided", "channels_last"),
    ),
    Limit(
        "a problem is not turned into TorchScript",
        lambda s: s.case.mode not in ("eager", "compile", "cuda_graph"),
    ),
)

_SIZES = {"sizes": Param(dict, None, {}), "shrink": Param(int, None, None)}  # the latter only from --shrink
OPS = (
    OpWithArgs("model", _PARAMS, _workload, limits=_LIMITS, prepackable=True),
    _OpWithSizes("problem", _SIZES, _problem_workload, limits=_PROBLEM_LIMITS),
)
