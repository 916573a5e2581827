"""The arguments of a backward operator that its forward operator has saved, such as a norm's statistics.

The two schemas say which they are: a tensor that is neither a gradient nor an argument of the forward
operator is one of its results. They come in the order of those results, and are the last of them.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from bench.serialisation import Json
from bench.worker.inputs.operator_arguments import items_of, overloads, takes_tensors

_SYNONYMS = {"input": "self", "train": "training"}
INPUT_SIZES = "input_size", "input_sizes", "self_sizes"
_USUAL = {"eps": 1e-5, "momentum": 0.1, "half_to_float": False}  # settings that the backward is not told


@dataclass(frozen=True)
class ForwardOperator:
    op: Any
    saved: tuple[str, ...]  # the backward operator's names for its last results

    @staticmethod
    def of(backward: Any, given: Json) -> "ForwardOperator | None":
        stem, is_backward, _ = backward.overloadpacket.__name__.replace("_dense", "").partition("_backward")
        if not is_backward or given.get("is_result") is False:
            return None
        known = {*map(_plain, given), *_USUAL, "self", *(["weight"] if "num_weights" in given else [])}
        found = []
        for op in (*overloads(f"{stem}_forward"), *overloads(stem)):
            taken = {_plain(each.name) for each in op._schema.arguments}
            needed = {_plain(each.name) for each in op._schema.arguments if _is_required(each)}
            saved = tuple(
                each.name
                for each in backward._schema.arguments
                if takes_tensors(each) and not (each.is_out or is_gradient(each.name))
                if _plain(each.name) not in taken
            )
            if needed <= known and len(saved) <= len(op._schema.returns):
                found.append(ForwardOperator(op, saved))
        return max(found, key=lambda each: bool(each.saved), default=None)

    def has_input(self, given: Json) -> bool:
        """Whether the backward operator is given the forward one's input, or its sizes."""
        return not {_plain(self.op._schema.arguments[0].name), *INPUT_SIZES}.isdisjoint(map(_plain, given))

    def results(self, given: Json, device: str) -> dict[str, Tensor]:
        """Its output under the name of the gradient, and then what it saves, under the backward's names."""
        name, gradient = next((name, value) for name, value in given.items() if is_gradient(name))
        known = _USUAL | {_plain(name): value for name, value in given.items()}
        if sizes := next(filter(None, map(given.get, INPUT_SIZES)), None):
            known["self"] = gradient.new_zeros(sizes)
        elif "self" not in known:  # as for softmax: the values that were drawn for its output serve
            known["self"] = given[self.saved[0]]
        if rows := given.get("num_weights"):  # nor is the backward of a bag of embeddings given its table
            known["weight"] = gradient.new_zeros(rows, gradient.shape[-1]).requires_grad_()
        arguments = {a.name: known.get(_plain(a.name), a.default_value) for a in self.op._schema.arguments}
        # Copies, since batch norm writes to its running statistics.
        copies = tree_map_only(Tensor, lambda tensor: tensor.to(device, copy=True).contiguous(), arguments)
        results = [each.detach() for each in items_of(self._run(copies))]
        return {name: results[0]} | dict(zip(self.saved[::-1], results[::-1], strict=False))

    def _run(self, arguments: Json) -> Any:
        keywords = {each.name for each in self.op._schema.arguments if each.kwarg_only}
        positional = [value for name, value in arguments.items() if name not in keywords]
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            return self.op(*positional, **{name: arguments[name] for name in keywords})


def _plain(name: str) -> str:
    return _SYNONYMS.get(name, name.removeprefix("saved_"))


def is_gradient(name: str) -> bool:
    return name.startswith("grad")


def _is_required(argument: Any) -> bool:
    return not (argument.has_default_value() or isinstance(argument.type, torch.OptionalType))
