"""A layer from another tool's list that torch has no op for. It is kept as a case, so that it is named."""

from bench.catalog.op import Op, Param, Plan

OPS = (Op("inexpressible", {"reason": Param(str)}, lambda params: Plan({}, None, refusal=params["reason"])),)
