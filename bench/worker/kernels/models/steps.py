"""A model's step as a module of its own: a language model's prefill or decode, or a step of training.

Each call of a step does the same work and gives the same result, so that it can be checked and timed.
"""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module, functional
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from bench.records import CaseFailure
from bench.serialisation import Json
from bench.worker.gate.comparing.observed_output import tensors_in
from bench.worker.kernels.call_source import Name

PHASES = LOSS, BACKWARD, OPTIMIZER = "(loss)", "(backward)", "(optimizer)"  # those after the forward pass
_PER_TOKEN = "input_ids", "inputs_embeds", "position_ids", "token_type_ids"
_CACHE_NAMES = "cache", "past_key_values", "cache_params"  # transformers has used each
_PROTOCOL = "a language model takes `cache` and `use_cache`, and returns a mapping with `logits` and `cache`"


class Step(Module):
    phase = ""  # for a recorder to read

    def __init__(self, model: Module) -> None:
        super().__init__()
        self.model = model


class Prefill(Step):
    """Reads the prompt and fills a new cache. As in generation, only the last token needs logits."""

    def __init__(self, model: Module) -> None:
        super().__init__(model)
        self._parameters_of_model = list(inspect.signature(model.forward).parameters)
        self._cache_name = next((name for name in _CACHE_NAMES if name in self._parameters_of_model), "")
        if not self._cache_name:
            raise CaseFailure("error", f"{type(model).__name__} takes no cache: {_PROTOCOL}")
        last_only = {"logits_to_keep": 1} if "logits_to_keep" in self._parameters_of_model else {}
        self._options = {"use_cache": True, **last_only}

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._run(self._by_name(args, kwargs))["logits"]

    def _by_name(self, args: Any, kwargs: Json) -> Json:
        return {**dict(zip(self._parameters_of_model, args, strict=False)), **kwargs}

    def _run(self, given: Json) -> Any:
        output = self.model(**given, **self._options)
        if not (isinstance(output, Mapping) and "logits" in output and self._cache_name in output):
            raise CaseFailure("error", f"{type(self.model).__name__} gave no logits or no cache: {_PROTOCOL}")
        return output


class Decode(Prefill):
    """Reads the last token of its input, with a cache of the example's earlier tokens."""

    def __init__(self, model: Module, example: Json) -> None:
        super().__init__(model)
        given, first = self._by_name(example["args"], example["kwargs"]), self._parameters_of_model[0]
        prefix = "decoder_" * ("decoder_input_ids" in given)
        self._encoded = first if prefix else None  # the input that only an encoder reads, once
        names = [prefix + name for name in _PER_TOKEN] + [first] * (not prefix)
        self._per_token = [name for name in given if name in names]
        if not self._per_token or any(given[name].shape[1:2] < (2,) for name in self._per_token):
            raise CaseFailure("error", "a decode step needs a batch of two tokens or more, as in 1,128")
        cut = [*self._per_token, f"{prefix}attention_mask"]
        with torch.no_grad():
            output = self._run({name: each[:, :-1] if name in cut else each for name, each in given.items()})
            carried = {self._cache_name: output[self._cache_name]}
            carried |= {"encoder_outputs": (output["encoder_last_hidden_state"],)} if prefix else {}
            self._carried = _rebuilt(carried, Tensor, self._hold)
            # What the model updates in place, such as a recurrent state, must be copied for each call.
            copies = {name: tensor.clone() for name, tensor in self.named_buffers(recurse=False)}
            self._step(given, lambda held: copies[held.name])
        self._written = [name for name, copy in copies.items() if copy._version]

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._step(self._by_name(args, kwargs), self._held)

    def _step(self, given: Json, tensor_for: Callable[[Name], Tensor]) -> Any:
        last = {name: given[name][:, -1:] for name in self._per_token}
        rest = {name: each for name, each in given.items() if name != self._encoded}
        return self._run({**rest, **last, **_rebuilt(self._carried, Name, tensor_for)})["logits"]

    def _hold(self, tensor: Tensor) -> Name:
        """As a buffer, it follows the model to another dtype or device, and is in its checksum."""
        self.register_buffer(name := f"cached{len(self._buffers)}", tensor)
        return Name(name)

    def _held(self, held: Name) -> Tensor:
        tensor: Tensor = getattr(self, held.name)
        return tensor.clone() if held.name in self._written else tensor


def _rebuilt(value: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    """A copy of a cache's containers and objects, with `change` applied to each value of this kind."""
    if isinstance(value, kind):
        return change(value)
    if type(value) in (list, tuple):
        return type(value)([_rebuilt(item, kind, change) for item in value])
    if type(value) is dict:
        return {key: _rebuilt(item, kind, change) for key, item in value.items()}
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(_rebuilt(list(value), kind, change))
    if callable(value) or not hasattr(value, "__dict__"):
        return value
    copy = object.__new__(type(value))
    vars(copy).update(_rebuilt(vars(value), kind, change))
    return copy


class Training(Step):
    """Gives the loss and the gradients. The optimiser updates a copy of the weights, so the model stays."""

    def __init__(self, model: Module) -> None:
        super().__init__(model.train())
        self.optimizer = ""  # a reference has none, since the update is no part of the result
        self.state: dict[str, list[Tensor]] = {}  # by a weight's FQN: its copy, two moments and their steps
        if not any(weight.requires_grad for weight in model.parameters()):
            raise CaseFailure("error", f"{type(model).__name__} has no weight to train")

    def train(self, mode: bool = True) -> "Training":
        return super().train()

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        weights = {name: each for name, each in self.model.named_parameters() if each.requires_grad}
        with torch.enable_grad():
            self.phase = ""
            output = self.model(*args, **kwargs)
            self.phase = LOSS
            loss = _loss_of(output)
            self.phase = BACKWARD
            found = torch.autograd.grad(loss, list(weights.values()), allow_unused=True)
        gradients = {name: each for name, each in zip(weights, found, strict=True) if each is not None}
        if self.optimizer:
            self.phase = OPTIMIZER
            with torch.no_grad():
                self._update(weights, gradients)
        return {"loss": loss.detach(), "gradients": gradients}

    def _update(self, weights: Mapping[str, Tensor], gradients: Mapping[str, Tensor]) -> None:
        """With the defaults of torch's optimisers, whose classes would spend seconds importing Dynamo."""
        for name in gradients.keys() - self.state.keys():
            moments = [torch.zeros_like(weights[name]) for _ in range(2)]
            self.state[name] = [weights[name].detach().clone(), *moments, torch.zeros(())]
        copies, means, squares, steps = map(list, zip(*map(self.state.__getitem__, gradients), strict=True))
        given, shared = list(gradients.values()), dict[str, Any](lr=1e-3, maximize=False)
        if self.optimizer == "sgd":
            momentum = dict[str, Any](momentum=0.9, dampening=0, nesterov=False, weight_decay=0)
            sgd(copies, given, means, has_sparse_grad=any(g.is_sparse for g in given), **momentum, **shared)
        else:
            decays = dict[str, Any](beta1=0.9, beta2=0.999, weight_decay=0.01, eps=1e-8)
            adamw(copies, given, means, squares, [], steps, amsgrad=False, **decays, **shared)


def _loss_of(output: Any) -> Tensor:
    """The model's own, or else one of its first output against fixed targets."""
    for key in ("loss", "logits") if isinstance(output, Mapping) else ():
        if output.get(key) is not None:
            output = output[key]
            break
    first = next((each for each in tensors_in(output).values() if each.requires_grad), None)
    if first is None:
        raise CaseFailure("error", "no output of the model depends on a weight, so there is nothing to train")
    if not first.dim():
        return first
    if first.dim() not in (2, 3) or first.shape[-1] == 1:
        return functional.mse_loss(first, torch.ones_like(first))
    scores = first.flatten(0, -2)
    return functional.cross_entropy(scores, torch.arange(len(scores), device=first.device) % scores.shape[1])


def as_step(model: Module, params: Json, example: Callable[[], Json]) -> Module:
    """`example` makes `args` and `kwargs`. A forward pass is the model itself."""
    if (step := params.get("step")) == "decode":
        return Decode(model, example())
    return {"prefill": Prefill, "train": Training}[step](model) if step else model


def updating(step: Module, params: Json) -> Module:
    """Gives a training step its optimiser."""
    if isinstance(step, Training):
        step.optimizer = params.get("optimizer", "adamw")
    return step


def model_of(step: Module) -> Module:
    return step.model if isinstance(step, Step) else step
