"""The request of `bench capture`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch

from bench.catalog.backends import backend_named
from bench.catalog.dtypes import FLOATING, INTEGRAL
from bench.catalog.ops import OPS
from bench.catalog.ops.custom import map_specs
from bench.catalog.support import unsupported_reason
from bench.records import Case, CaseFailure
from bench.serialisation import Json
from bench.worker.capture import whole_modules
from bench.worker.capture.benchmarks import BenchmarkBuilder
from bench.worker.capture.dry_run import arguments, drawn
from bench.worker.capture.module_fqns import QualifiedNames, effective_name, is_within
from bench.worker.capture.pruning import SavedTensors
from bench.worker.capture.recording import RecordedCall, record
from bench.worker.capture.translation import with_padding_folded
from bench.worker.case_context import CaseContext
from bench.worker.gate.checking.first_wrong_layer import raised_in
from bench.worker.gate.comparing.observed_output import observe
from bench.worker.gate.reference import dtype_name
from bench.worker.kernels.models.loading import SEED, cast, converted, load_model
from bench.worker.kernels.models.steps import PHASES, as_step, model_of, updating
from bench.worker.kernels.user_code import importable
from bench.worker.process.build_info import features
from bench.worker.process.error_messages import describe

MAX_CHECKED_GRADIENTS = 30_000_000  # elements: the gate takes about 4 s and 100 MB for each million


class CaptureHandlers:
    """Its case is an `op: model`, whose dtype is empty if the user named none."""

    def __init__(self, context: CaseContext) -> None:
        self._case, self._data, self._settings = context.case, context.data, context.settings
        self._step = partial(context.step, may_be_slow=True)
        self._trains = self._case.params.get("step") == "train"

    def capture(
        self,
        only: list[str],
        skip: list[str],
        whole: list[str],
        sparsify: list[tuple[str, list[float]]],
        block: tuple[int, int],
        folder: str,
        shrink: int | None,
    ) -> Json:
        """`folder` is where the suite will find the files that go with it."""
        self._load()
        inputs = partial(arguments, self._params, self._workload, self._values)
        with self._running(self._model):
            self._whole = updating(as_step(self._model, self._params, inputs), self._params)
            self._forward(self._whole)  # so that lazy layers have weights, and an optimiser its state
        self._step("reading its names")
        names = QualifiedNames(self._model, PHASES if self._trains else ())
        kept, skipped = names.matching(only, "--only"), names.matching(skip, "--skip")
        prunings = [(names.matching([pattern], "--sparsify"), levels) for pattern, levels in sparsify]
        modules = whole_modules.chosen_modules(self._model, names, whole)
        with self._running(self._model):
            made = record(self._whole, names, inputs, modules)
        every = with_padding_folded(made)
        calls = [c for c in every if (not only or _is_among(c, kept)) and not _is_among(c, skipped)]

        images = any("conv" in call.name and len(call.tensors[0].shape) > 3 for call in every if call.tensors)
        layouts = ["channels_last", "mkldnn"] if images else ["mkldnn"]
        saved = SavedTensors(self._data, folder)
        benchmarks = BenchmarkBuilder(self._dtype, layouts, saved, self._step)
        benchmarks.add([*benchmarks.shrunk(calls, shrink)] if shrink else calls, every)
        notes = [*benchmarks.notes, *benchmarks.sparsify(prunings, (block[0], block[1]))]
        return benchmarks.summary(sum(call.time_ns for call in every)) | {
            "inputs": self._params,
            "calls": len(calls),
            "pruned": benchmarks.pruned,
            "conversions": benchmarks.conversions(),
            "whole": [] if only or skip or shrink else self._backends_of_whole(layouts, notes),
            "files": saved.files,
            "notes": notes,
            "hints": [] if self._trains else whole_modules.suggestions(self._model, calls),
        }

    def _load(self) -> None:
        code = self._case.code
        self._step("loading its code")  # which may be a download
        self._settings.enter_context(importable(code))
        model = load_model(str(code.call), code.root)
        self._settings.enter_context(torch.no_grad())
        dtypes = [dtype_name(p.dtype) for p in model.parameters() if dtype_name(p.dtype) in FLOATING]
        self._dtype = self._case.dtype or next(iter(dtypes), "float32")
        as_it_is = set(dtypes) <= {self._dtype} and all(p.device.type == "cpu" for p in model.parameters())
        self._model = model if as_it_is else cast(model, getattr(torch, self._dtype))
        self._params = map_specs(self._case.params, self._completed)
        self._workload = OPS["model"].workload(self._params)
        self._values = drawn(self._workload, self._dtype, self._data)

    def _completed(self, spec: Json, path: tuple[Any, ...]) -> Json:
        """An input's spec, completed from the model where the user left its dtype or range open."""
        model: Any = self._model
        name = getattr(model, "main_input_name", "") if path == ("args", 0) else str(path[1])
        if "file" in spec:
            return spec
        if (
            hasattr(model, "main_input_name")
            and "dtype" not in spec
            and name.endswith(("_ids", "_mask", "labels"))
        ):
            spec = spec | {"dtype": "int64"}
        if spec.get("dtype") == self._dtype:
            return {key: value for key, value in spec.items() if key != "dtype"}
        if spec.get("dtype") not in INTEGRAL or "fill" in spec:
            return spec
        if name.endswith("mask"):
            return spec | {"fill": "ones"}
        tables = [m for m in model.modules() if isinstance(m, torch.nn.Embedding | torch.nn.EmbeddingBag)]
        if name == "labels" and hasattr(model, "main_input_name"):
            head = model.get_output_embeddings()
            return spec | {"fill": "integers", "high": len(head.weight) if head else model.config.num_labels}
        if name.endswith("input_ids") and hasattr(model, "get_input_embeddings"):
            tables = [model.get_input_embeddings()]
        rows = {"high": min(t.num_embeddings for t in tables)} if tables and spec["dtype"] != "bool" else {}
        return spec | {"fill": "integers"} | rows

    def _forward(self, model: torch.nn.Module, layout: str = "strided") -> Any:
        given = arguments(self._params, self._workload, self._values, layout)
        return model(*given["args"], **given["kwargs"])

    def _backends_of_whole(self, layouts: list[str], notes: list[str]) -> list[str]:
        if "step" in self._params:
            layouts = [each for each in layouts if each != "mkldnn"]
            if why := self._why_unchecked():
                notes.append(f"the whole step is left out: {why}")
                return []
        return ["dense", *(name for name in layouts if self._runs_on(name, notes))]

    def _why_unchecked(self) -> str | None:
        trained = sum(weight.numel() for weight in self._model.parameters() if weight.requires_grad)
        if self._trains and trained > MAX_CHECKED_GRADIENTS:
            remedy = "add a benchmark with `op: model` and `step: train` to have it all the same"
            return f"checking {trained:,} gradients would take many minutes and gigabytes; {remedy}"
        self._step("a trial of the whole step")
        repeats = self._seeded_checksum() == self._seeded_checksum()
        return None if repeats else "torch's seed does not repeat it, so it has no reference"

    def _seeded_checksum(self) -> str:
        torch.manual_seed(SEED)
        return observe(self._forward(self._whole), copy=False).checksum

    def _runs_on(self, backend: str, notes: list[str]) -> bool:
        """Whether the whole model runs. Whether it is right is for the gate to say."""
        case = Case(
            "", "", "", "model", backend, dtype=self._dtype, params=self._params, code=self._case.code
        )
        why = unsupported_reason(case, self._workload, features())
        self._step(f"a trial of the model on {backend}")
        try:
            if not why:
                model = converted(self._whole, backend_named(backend), getattr(torch, self._dtype))
                with self._running(model):
                    self._forward(model, backend)
        except Exception as error:
            why = error.reason if isinstance(error, CaseFailure) else describe(error)
        if why:
            notes.append(f"the whole model is not on {backend}: {why.partition('. ')[0]}")
        return not why

    @contextmanager
    def _running(self, model: torch.nn.Module) -> Iterator[None]:
        self._step("its first call")
        try:
            yield
        except CaseFailure:
            raise
        except Exception as error:
            what = f"{self._params['step']} step" if "step" in self._params else "forward pass"
            where = f" in {fqn}" if (fqn := raised_in(model_of(model), error)) else ""
            raise CaseFailure("error", f"its {what} failed{where}: {describe(error)}") from error


def _is_among(call: RecordedCall, chosen: set[str]) -> bool:
    """Whether the call's module, or a weight that it reads, is one of the chosen."""
    weights = [name for each in call.tensors for name in each.names]
    return is_within([*call.fqns, *weights, *map(effective_name, weights)], chosen)
