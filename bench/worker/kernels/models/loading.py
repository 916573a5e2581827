"""A model from its name, with the same weights in every process, and its copies for a dtype or backend."""

import copy
import importlib
import io
import random
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch

from bench import wording
from bench.catalog.backends import Backend
from bench.catalog.ops.model import hf_parts
from bench.records import CaseFailure
from bench.worker.inputs.disk_cache import Cache, Entry, memory_of
from bench.worker.kernels.user_code import load_function, loading
from bench.worker.placement.layouts import LAYOUTS

SEED = 0  # for a factory that draws its weights


def load_model(name: str, root: str) -> torch.nn.Module:
    """Loads a model, in evaluation mode. It may be the user's own global, so convert only a copy."""
    hub, _, rest = name.partition(":")
    with loading(name), torch.enable_grad():
        seed_everything()
        model = _HUBS[hub](rest, root) if hub in _HUBS else _made_by(load_function(name, root))
    if not isinstance(model, torch.nn.Module):
        raise CaseFailure("error", f"{name} gave a {type(model).__name__}, and should give a torch.nn.Module")
    # Pruning leaves a weight that is the result of a product, and torch will not copy such a tensor.
    for module, attribute, tensor in attribute_tensors(model):
        if not tensor.is_leaf:
            setattr(module, attribute, tensor.detach())
    return model.eval()


# Cases of one model's parts share it, and a process holds no more than one. Only copies of it are called.
last_loaded = lru_cache(maxsize=1)(load_model)


def kept(
    load: Callable[[], torch.nn.Module], name: str, root: str, cache: Cache, key: Any
) -> tuple[torch.nn.Module, int]:
    """A module and the checksum of its weights. The case's first visit loads it, and saves it."""
    loaded: list[torch.nn.Module] = []

    def make() -> Entry:
        loaded.append(module := load())
        facts, saved = [weights_checksum(module), _methods(module)], io.BytesIO()
        try:
            torch.save(module, saved)
        except Exception:  # it holds something that has no name, such as a lambda
            return facts, {}
        cache.reserve(saved.tell())
        return facts, {"module": torch.frombuffer(saved.getbuffer(), dtype=torch.uint8)}

    (checksum, methods), tensors = cache.fetch(["module", key], make)
    if loaded:
        return loaded[0], checksum
    if tensors:
        if name.partition(":")[0] not in _HUBS:
            load_function(name, root)  # its file defines the classes
        with suppress(Exception):  # only its factory does
            module = torch.load(io.BytesIO(memory_of(tensors["module"])), weights_only=False)
            if _methods(module) == methods:  # or its factory patches a class
                return module, checksum
    return (module := load()), weights_checksum(module)


def _methods(model: torch.nn.Module) -> list[str]:
    """Where the code of each kind of layer was written."""
    codes = (getattr(type(module).forward, "__code__", None) for module in model.modules())
    return sorted({f"{code.co_filename}:{code.co_firstlineno}" for code in codes if code})


def part_of(model: torch.nn.Module, fqn: str) -> torch.nn.Module:
    """The module with this FQN; for an empty one, the model."""
    parts: dict[str, torch.nn.Module] = dict(model.named_modules(remove_duplicate=False))
    if fqn not in parts and base_prefix(model) + fqn in parts:
        return parts[base_prefix(model) + fqn]
    if fqn not in parts:
        raise CaseFailure("error", f"the model has no module {fqn!r}{wording.suggestion(fqn, [*parts][1:])}")
    return parts[fqn]


def base_prefix(model: torch.nn.Module) -> str:
    """The start of each FQN below a transformers model's head. As in its checkpoints, it may be left out."""
    name = getattr(model, "base_model_prefix", "")
    return f"{name}." if name in model._modules else ""


def attribute_tensors(model: torch.nn.Module) -> Iterator[tuple[torch.nn.Module, str, torch.Tensor]]:
    """Attributes that are neither parameters nor buffers, which `Module.to` passes by."""
    for module in model.modules():
        yield from ((module, k, v) for k, v in list(vars(module).items()) if isinstance(v, torch.Tensor))


def cast(model: torch.nn.Module, dtype: torch.dtype, device: str = "cpu") -> torch.nn.Module:
    def moved(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(device, dtype if tensor.is_floating_point() else tensor.dtype)

    # torch cannot deep-copy a tensor in a compressed sparse layout, though it can clone one.
    held = (*model.parameters(), *model.buffers(), *(tensor for _, _, tensor in attribute_tensors(model)))
    sparse: dict[int, Any] = {id(t): _clone(t, moved(t.detach())) for t in held if t.layout != torch.strided}
    with torch.no_grad():
        result = copy.deepcopy(model, sparse)._apply(moved)
    for module, attribute, tensor in attribute_tensors(result):
        setattr(module, attribute, moved(tensor))
    return result  # type: ignore[no-any-return]


def converted(model: torch.nn.Module, backend: Backend, dtype: torch.dtype) -> torch.nn.Module:
    """Uses torch's own conversion, since its faults are what a user would get."""
    return LAYOUTS[backend.layout].convert_model(cast(model, dtype, backend.device), dtype).eval()


def _clone(original: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    is_parameter = isinstance(original, torch.nn.Parameter)
    return torch.nn.Parameter(values.clone(), requires_grad=False) if is_parameter else values.clone()


def weights_checksum(model: torch.nn.Module) -> int:
    total = 0
    for tensor in (*model.parameters(), *model.buffers(), *(each for _, _, each in attribute_tensors(model))):
        if not torch.nn.parameter.is_lazy(tensor):
            dense = tensor.detach().to_dense().cpu().contiguous()
            total = zlib.crc32(memory_of(dense), total)
    return total


def seed_everything(seed: int = SEED, cpu_only: bool = False) -> None:
    """Seeding the devices takes milliseconds, even where there are none."""
    (torch.default_generator if cpu_only else torch).manual_seed(seed)
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed)


def _made_by(factory: Any) -> Any:
    if isinstance(factory, torch.nn.Module):
        return factory
    seed_everything()  # again: its file may have drawn numbers, which it does only on its first import
    return factory()


def _library(name: str, extra: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        advice = f"pip install 'torch-opbench[{extra}]', or name a --python that has it"
        raise CaseFailure("error", f"{extra}: models need {name}: {advice}") from error


def _from_timm(name: str, root: str) -> Any:
    return _library("timm", "timm").create_model(name, pretrained=True)


def _from_hf(name: str, root: str) -> Any:
    """By the class that saved the checkpoint, which has its task's head, unless the name gives another."""
    transformers, (name, kind) = _library("transformers", "hf"), hf_parts(name)
    place = str(Path(root, name)) if Path(root, name).is_dir() else name
    if not kind:
        config = transformers.AutoConfig.from_pretrained(place, trust_remote_code=False)
        kind = next(iter(config.architectures or ()), "AutoModel")
    if not hasattr(transformers, kind):
        advice = f"name a class, as in hf:{name}:AutoModelForCausalLM, or :AutoModel for no head"
        raise CaseFailure("error", f"transformers has no class {kind}: {advice}")
    model = getattr(transformers, kind).from_pretrained(place, trust_remote_code=False)
    model.config.use_cache = False  # only the steps prefill and decode have one
    return model.float()


_HUBS = {"timm": _from_timm, "hf": _from_hf}
