"""The worker's request loop. It holds one case at a time, in a forked child or in this process."""

import contextlib
import faulthandler
import gc
import inspect
import os
import pkgutil
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from bench.records import Case, CaseFailure, GateResult
from bench.serialisation import from_json, to_json
from bench.worker.capture.handlers import CaptureHandlers
from bench.worker.capture.trace_handlers import TraceHandlers
from bench.worker.case_context import CaseContext
from bench.worker.handlers import VisitHandlers
from bench.worker.measure.instructions import has_counters
from bench.worker.placement.devices import release_memory
from bench.worker.process.build_info import describe_build, require_recent_torch
from bench.worker.process.channel import Channel
from bench.worker.process.error_messages import explain
from bench.worker.process.heap import warm_up_heap
from bench.worker.repro.handlers import ReproHandlers
from bench.worker.variations.trial import SuiteTrial

_HANDLERS = {
    "open": VisitHandlers,
    "vary": SuiteTrial,
    "capture": CaptureHandlers,
    "capture_trace": TraceHandlers,
    "load": ReproHandlers,
    "write_script": ReproHandlers,
}


def serve(commands: int, replies: int, scratch: Path) -> None:
    channel = Channel(commands, replies)
    faulthandler.enable()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)  # a child forked from a process that has a thread pool hangs when it uses it
    warm_up_heap()
    _fill_caches()
    _report_ready(channel)
    gc.freeze()  # or each child's first collection would copy every page of the parent's objects
    gc.enable()
    while True:
        command = channel.receive()
        if command.get("do") not in ("begin", "copy"):
            continue  # meant for a child that has died
        for name in command["preload"]:
            with contextlib.suppress(Exception):  # the case that needs it will say so
                if callable(found := pkgutil.resolve_name(name)):
                    found()
            gc.freeze()
        if command["do"] == "copy":
            _copy_worker(channel, Path(command["pipes"]))
        elif command["fork"]:
            channel.send(ended=_in_child(lambda: _hold_cases(channel, scratch)))
        else:
            _free(_hold_case(channel, scratch)[1])
            channel.send(ended=0)


def _fill_caches() -> None:
    """Or each forked case would fill them again, which is a fifth of the time of a small case's process."""
    from_json(Case, to_json(Case("", "", "", "")))
    pkgutil.resolve_name("torch")
    getattr(sys.modules.get("numpy"), "random", None)  # which is imported on first use, to be seeded
    inspect.getmodule(_fill_caches.__code__)  # looks at every module's file, for each `custom_op`


def _report_ready(channel: Channel) -> None:
    require_recent_torch()
    send_build = partial(_send_build, channel, os.getpid())
    # Asking a CUDA build for its configuration starts the driver, which no later child could then use.
    if sys.platform != "linux":
        send_build()
    elif status := _in_child(send_build):
        sys.exit(status)


def _send_build(channel: Channel, pid: int) -> None:
    channel.send(ready=describe_build(), pid=pid, has_counters=has_counters())


def _copy_worker(channel: Channel, pipes: Path) -> None:
    """Returns in this process and in a copy of it, which talks through these named pipes from then on."""
    commands = os.open(pipes / "commands", os.O_RDONLY)
    replies, output = (os.open(pipes / name, os.O_WRONLY) for name in ("replies", "output"))
    if parent := os.fork():
        os.waitpid(parent, 0)
    elif copy := os.fork():  # forked twice, so that the copy outlives this worker if a kernel brings it down
        channel.send(copied=copy)
        os._exit(0)
    else:
        os.setsid()
        channel.redirect(commands, replies)
        os.dup2(output, 1)
        os.dup2(output, 2)
    for descriptor in (commands, replies, output):
        os.close(descriptor)


def _in_child(work: Callable[[], object]) -> int:
    if (child := os.fork()) == 0:
        try:
            os.setpgid(0, 0)
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    _, status = os.waitpid(child, 0)
    with contextlib.suppress(OSError):
        os.killpg(child, signal.SIGKILL)  # whatever the kernel started must not run beside the next case
    return os.waitstatus_to_exitcode(status)


def _hold_cases(channel: Channel, scratch: Path) -> None:
    """One case after another, for as long as each is released and not ended."""
    while True:
        last_request, device = _hold_case(channel, scratch)
        if last_request == "end":
            return
        _free(device)
        channel.send(reply=None)
        if channel.receive()["do"] == "end":
            return


def _free(device: str | None) -> None:
    """What the last case left, since this process now waits while others hold cases."""
    gc.collect()
    gc.freeze()  # or each case would pay for looking through the modules that the first one imported
    if device:
        release_memory(device)


def _hold_case(channel: Channel, scratch: Path) -> tuple[str, str | None]:
    """Gives the request that let the case go, and the device that it has used, if that is not the CPU."""
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # if memory runs out, Linux should kill this
    channel.send(began=os.getpid())
    with contextlib.ExitStack() as settings:
        context: CaseContext | None = None
        while (command := channel.receive())["do"] not in ("end", "release"):
            action = command.pop("do")
            try:
                if "case" in command:  # the first request sends the case, and decides the handlers
                    case = from_json(Case, command.pop("case"))
                    context = CaseContext(case, command.pop("resources"), channel, scratch, settings)
                    handlers = _HANDLERS[action](context)
                channel.send(reply=getattr(handlers, action)(**command))
            except BaseException as error:
                failure = error if isinstance(error, CaseFailure) else explain(error)
                outcome = failure.status, failure.reason
                channel.send(
                    failure=context.gate_result(*outcome) if context else to_json(GateResult(*outcome))
                )
    with contextlib.suppress(OSError, ValueError):
        sys.stdout.flush()
    return command["do"], context.backend.device if context and context.observed.device else None
