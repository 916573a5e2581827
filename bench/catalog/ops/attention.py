"""Scaled dot-product attention. `input` is the query."""

from random import Random
from typing import Any

from bench import wording
from bench.catalog import parsers
from bench.catalog.op import Op, Operand, Workload, checked_input
from bench.catalog.parameters import SIZES, Param, flag, one_of, tensor
from bench.catalog.parsers import Invalid
from bench.catalog.tensor_specs import TensorSpec
from bench.serialisation import Json

_FORM = "[batch, heads, queries, head size]"
_SIZE = parsers.optional(parsers.integer(1))


def _mask(params: Json, scores: tuple[int, ...]) -> Operand:
    spec = TensorSpec.of(params["attn_mask"])
    if params["is_causal"]:
        raise Invalid("torch takes `is_causal` or an `attn_mask`, and not both", "attn_mask")
    if spec.dtype not in (None, "bool"):
        raise Invalid(
            "a mask has `dtype: bool`, or the case's dtype if it is added to the scores", "attn_mask"
        )
    sizes = zip(reversed(spec.shape), reversed(scores), strict=False)
    if not 2 <= len(spec.shape) <= 4 or any(size not in (1, wanted) for size, wanted in sizes):
        shapes = f"{wording.shape(scores)}, and {wording.shape(spec.shape)} does not"
        raise Invalid(f"a mask has 2 to 4 dimensions and broadcasts to {shapes}", "attn_mask")
    return Operand(spec, "constant", takes_layout=False)


def visible_pairs(queries: int, keys: int, is_causal: bool) -> int:
    """The scores that one head needs. If it is causal, query i sees the keys up to i."""
    seen = min(queries, keys)
    return seen * (seen + 1) // 2 + (queries - seen) * keys if is_causal else queries * keys


def _workload(params: Json) -> Workload:
    spec = checked_input(params, [4], _FORM)
    batch, heads, queries, size = spec.shape
    keys, key_heads = params["key_length"] or queries, params["kv_heads"] or heads
    if heads % key_heads:
        raise Invalid(f"{heads} heads do not divide among {key_heads} heads of keys and values", "kv_heads")
    cached = Operand(TensorSpec((batch, key_heads, keys, size)))
    operands = {"input": Operand(spec), "key": cached, "value": cached}
    if params["attn_mask"] is not None:
        operands["mask"] = _mask(params, (batch, heads, queries, keys))
    pairs, seen = visible_pairs(queries, keys, params["is_causal"]), min(queries, keys)
    read = dict.fromkeys(("key", "value") if params["is_causal"] else (), batch * key_heads * seen * size)
    return Workload(operands, spec.shape, flops=4.0 * batch * heads * pairs * size, elements_read=read)


def _draw_query(source: Random, drawn: Json) -> list[int]:
    return [source.randint(1, 2), source.choice((1, 2, 4, 6)), *source.choices((*SIZES, 33, 65), k=2)]


def _draw_mask(source: Random, drawn: Json) -> Any:
    batch, heads, queries, _ = drawn["input"]
    shape = [source.choice((size, 1)) for size in (batch, heads, queries)][source.choice((0, 2)) :]
    spec = {"shape": [*shape, drawn.get("key_length") or queries]}
    return source.choice((None, spec, spec | {"dtype": "bool"}))


_EXAMPLE = {"input": [1, 4, 5, 8], "kv_heads": 2, "is_causal": True}

OPS = (
    Op(
        "attention",
        {
            "input": tensor(f"the query, `{_FORM}`", _draw_query),
            "key_length": Param(_SIZE, one_of(*SIZES, 33, 65, 600), None, "keys", "as many as queries"),
            "kv_heads": Param(_SIZE, one_of(1, 2, 3), None, "kv", "as many as heads"),
            "is_causal": flag(False),
            "attn_mask": tensor("a tensor spec", _draw_mask, default=None, prefix="mask "),
            "scale": Param(
                parsers.optional(parsers.number), one_of(0.1, 0.5), None, doc="1 / sqrt(head size)"
            ),
        },
        _workload,
        {"channels_last": ()},
        examples=[_EXAMPLE],
        aliases=("sdpa", "scaled_dot_product_attention"),
    ),
)
