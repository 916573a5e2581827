"""`op: problem`: a file in KernelBench's form, which makes its own model and inputs.

Its parameters replace sizes that the file assigns. The worker adds `args` once it has called `get_inputs`.
"""

import json
from collections.abc import Mapping
from typing import Any

from bench.catalog.op import Limit, Op, Workload
from bench.catalog.ops.custom import refuse_ambiguous
from bench.catalog.ops.model import MODEL
from bench.catalog.parameters import Param
from bench.catalog.parsers import Invalid
from bench.catalog.tensor_specs import DescribeFile, no_files
from bench.serialisation import Json

BASELINE = "model"  # the name of the problem's own model, as the rival of its solutions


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


def _workload(params: Json) -> Workload:
    return MODEL.workload({"args": params.get("args", []), "kwargs": {}})


_LIMITS = (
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

_PARAMS = {"sizes": Param(dict, None, {}), "shrink": Param(int, None, None)}  # the latter only from --shrink
OPS = (_OpWithSizes("problem", _PARAMS, _workload, limits=_LIMITS),)
