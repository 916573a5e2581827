"""Modes: TorchScript, torch.compile and the Metal rewrite, each of which makes a callable from a module."""

from bench.catalog.backends import backend_named
from bench.records import Case
from bench.worker.placement.modes import metal_rewrite
from bench.worker.placement.modes.mode import BUILDERS, Mode


def mode_for(case: Case) -> Mode:
    if (spec := backend_named(case.backend).mode(case.mode)) is metal_rewrite.MODE.spec:
        return metal_rewrite.MODE
    return Mode(spec, BUILDERS[spec.name]) if spec.module else Mode(spec)
