"""At the caller: splits the work among a cluster's machines, gathers the visits, and reassigns lost work."""

import logging
import secrets
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from time import monotonic, sleep
from typing import Any

import distributed
from distributed.comm.addressing import get_address_host, parse_address
from distributed.comm.registry import get_backend

from bench import __version__, environment
from bench.errors import BenchError
from bench.grouping import group_by
from bench.records import Machine, Visit
from bench.runner.cluster import host
from bench.runner.cluster.suite_bundle import pack
from bench.runner.hardware.machine import describe_machine
from bench.runner.scheduler import CaseGroup, Progress, Watcher
from bench.runner.shards import point_of
from bench.runner.work import Event, Events, Started, Work

CONNECT_S = 10
WORKERS_S = 60  # to wait for a worker when there is none: enough for a nanny or a container to start one
SILENCE_S = 2 * host.REPORT_S  # without a report, after which the scheduler is asked who is left


@dataclass(eq=False)
class _RemoteJob:
    """A portion that a worker has been given."""

    portion: Work  # one visit at a time, if its cases have lost a worker before
    worker: str
    token: str
    future: Any
    last_reply: float = field(default_factory=monotonic)
    received: int = 0
    machine: Machine | None = None
    progress: Progress | None = None
    visiting: str | None = None  # the id of the case that it last said it would visit
    visits: dict[str, list[Visit]] = field(default_factory=dict)


def dispatch(
    address: str,
    work: Work,
    data: Path,
    watch: Watcher | None,
    run_machine: Machine | None,
) -> Events:
    """The work's events from many machines. A visit from another kind than `run_machine` has its key."""
    try:
        _check_address(address)
        client = distributed.Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        environment.remember({"PASSWORD": address.rpartition("@")[0].split("//", 1)[-1].split(":", 1)[-1]})
        raise BenchError(environment.hide(f"no Dask scheduler answers at {address!r}: {error}")) from None
    with _quiet_client(), client:
        dispatcher = _Dispatcher(client, work, data, watch, run_machine)
        try:
            yield from dispatcher.events()
        finally:
            dispatcher.stop_all()


def _check_address(address: str) -> None:
    """A client that fails for these reasons takes 20 s to close, and then prints a traceback."""
    scheme, _ = parse_address(address)
    get_backend(scheme)
    if scheme == "tcp":
        get_address_host(address)
    if scheme in ("tls", "wss") and not distributed.Security().get_connection_args("client")["ssl_context"]:
        raise ValueError("Dask's configuration names no certificates for TLS")


@contextmanager
def _quiet_client() -> Iterator[None]:
    """Silences Dask's tracebacks for a lost scheduler, which bench reports in a sentence."""
    logger = logging.getLogger("distributed.client")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


class _Dispatcher:
    def __init__(
        self, client: Any, work: Work, data: Path, watch: Watcher | None, run_machine: Machine | None
    ) -> None:
        self._client, self._work, self._data, self._watch = client, work, data, watch
        self._run_machine = run_machine
        self._machines: dict[str, Machine] = {}  # by worker
        self._workers: list[str] = []  # that the scheduler listed last
        self._waiting: list[Work] = []
        self._jobs: list[_RemoteJob] = []
        self._first: Started | None = None
        self._steps_ended = 0
        self._replied = threading.Event()

    def events(self) -> Events:
        groups, workers = self._work.plan.groups, self._free_workers()
        self._waiting = self._split(groups, len(workers), is_retry=False) or [self._work]
        if self._watch and groups:
            self._watch(Progress(0, len(groups), 0, groups[0][-1]))
        while self._waiting or self._jobs:
            for worker in self._free_workers() if self._waiting else ():
                if self._waiting:
                    self._assign(self._waiting.pop(0), worker)
            self._replied.wait(SILENCE_S)
            self._replied.clear()
            for job in list(self._jobs):
                yield from self._poll(job)
            self._show_progress()

    def stop_all(self) -> None:
        for job in self._jobs:
            with suppress(Exception):  # a worker that cannot be told stops by itself, once it is not asked
                self._submit(job.worker, host.stop, job.token).result(SILENCE_S)

    def _free_workers(self) -> list[str]:
        """One worker on each idle machine, in an order that is the same for the same machines."""
        deadline, said = monotonic() + WORKERS_S, False
        while True:
            self._list_workers()
            busy = {get_address_host(job.worker) for job in self._jobs}
            identified = filter(self._identify, sorted(self._workers, reverse=True))
            by_host = {get_address_host(worker): worker for worker in identified}
            free = [worker for name, worker in by_host.items() if name not in busy]
            if free or self._jobs:
                return sorted(free, key=lambda worker: (self._machines[worker].key, worker))
            if monotonic() > deadline:
                raise self._failure(f"the cluster has had no worker for {WORKERS_S} s")
            if not said:
                said = True
                logging.getLogger("bench").warning(
                    "the Dask scheduler has no worker; waiting up to %d s for `dask worker` to start one",
                    WORKERS_S,
                )
            sleep(host.REPORT_S / 4)

    def _list_workers(self) -> None:
        try:
            self._workers = list(self._client.nthreads())
        except (OSError, AttributeError, RuntimeError) as error:
            # A client drops its scheduler once that is gone, so its absence shows in several ways.
            raise self._failure("the Dask scheduler no longer answers") from error

    def _identify(self, worker: str) -> bool:
        """Asks the worker for its machine and version. Returns False if it has gone."""
        if worker not in self._machines:
            try:
                version, self._machines[worker] = self._client.run(_describe_worker, workers=[worker])[worker]
            except (OSError, KeyError):
                return False
            except ImportError as error:
                raise BenchError(
                    f"worker {worker} needs torch-opbench[cluster] installed: {error}"
                ) from error
            if version != __version__:
                raise BenchError(f"worker {worker} has bench {version}, and the caller has {__version__}")
        return True

    def _split(self, groups: Sequence[CaseGroup], count: int, is_retry: bool) -> list[Work]:
        """Assigns matrix points round-robin, since neighbours in a suite tend to cost the same."""
        turns: dict[str, int] = {}
        portions = group_by(groups, lambda group: turns.setdefault(point_of(group[-1]), len(turns)) % count)
        return [self._work.with_plan(groups=own, one_at_a_time=is_retry) for own in portions.values()]

    def _assign(self, portion: Work, worker: str) -> None:
        token, bundle = secrets.token_hex(8), pack(chain.from_iterable(portion.plan.groups), self._data)
        begun = self._submit(worker, host.begin, token, portion, bundle)
        self._jobs.append(_RemoteJob(portion, worker, token, begun))

    def _submit(self, worker: str, function: Callable[..., object], *args: object) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # Bound here, so that Dask does not search the arguments for tasks of its own.
            task = partial(function, *args)
            future = self._client.submit(task, key=f"bench-{secrets.token_hex(8)}", workers=[worker])
        future.add_done_callback(lambda _: self._replied.set())
        return future

    def _poll(self, job: _RemoteJob) -> Iterator[Event]:
        if not job.future.done():
            if monotonic() - job.last_reply > SILENCE_S:
                self._list_workers()
                if job.worker not in self._workers:
                    yield from self._reassign(job)
            return
        try:
            report = job.future.result(CONNECT_S)
        except (distributed.KilledWorker, CancelledError, TimeoutError):
            report = None
        except BenchError as error:
            raise BenchError(f"worker {job.worker}: {error}") from None
        if report is None:
            yield from self._reassign(job)
            return
        job.received, job.last_reply = job.received + len(report.events), monotonic()
        if not report.ended:
            job.future = self._submit(job.worker, host.poll, job.token, job.received)
        for event in report.events:
            if isinstance(event, Progress):
                job.progress, job.visiting = event, event.case.id
            elif isinstance(event, Started):
                yield from self._started(job, event)
            else:
                yield self._with_machine_key(job, event) if isinstance(event, Visit) else event
        if report.ended:
            self._end(job)

    def _started(self, job: _RemoteJob, started: Started) -> Iterator[Started]:
        job.machine = started.machine
        if self._first is None:
            self._first, self._run_machine = started, self._run_machine or started.machine
            others = {each.key: each for each in self._machines.values() if each.key != started.machine.key}
            yield replace(started, other_machines=tuple(others.values()))
        for own, first in zip(started.builds, self._first.builds, strict=True):
            if (own.torch, own.commit) != (first.torch, first.commit):
                raise BenchError(
                    f"worker {job.worker} has torch {own.torch} ({own.commit[:12]}), and another has "
                    f"{first.torch} ({first.commit[:12]}); all workers need the same version"
                )

    def _with_machine_key(self, job: _RemoteJob, visit: Visit) -> Visit:
        assert job.machine and self._run_machine
        evidence = visit.gate.evidence
        if job.machine.key != self._run_machine.key:
            evidence = replace(evidence, machine=job.machine.key_with(evidence.device))
        made = job.visits.setdefault(visit.case_id, [])
        made.append(replace(visit, gate=replace(visit.gate, evidence=evidence), restart=not made))
        return made[-1]

    def _reassign(self, job: _RemoteJob) -> Iterator[Visit]:
        """Reassigns a lost worker's cases. A case that was running on a second lost worker has crashed."""
        job.future.cancel()
        self._end(job)
        self._machines.pop(job.worker, None)
        plan = self._work.plan
        groups = [group for group in job.portion.plan.groups if not plan.is_settled(group, job.visits)]
        if job.portion.plan.one_at_a_time:
            if job.visiting is None:
                raise self._failure(f"worker {job.worker} was lost as it started, and so was the one before")
            reason = "the case's Dask worker was lost, and so was the one that ran the case again"
            blamed = [
                group for group in groups if any(case.id == job.visiting for case in plan.subjects(group))
            ]
            groups = [group for group in groups if group not in blamed]
            for group in blamed:
                if len(cases := plan.subjects(group)) > 1:  # the cases of a row go on alone, to find the one
                    groups += [(case,) for case in cases]
                    continue
                job.visits.pop(job.visiting, None)
                yield from (self._with_machine_key(job, visit) for visit in plan.lost(group, reason))
        self._list_workers()
        machines = {get_address_host(worker) for worker in self._workers}
        self._waiting += self._split(groups, max(len(machines), 1), is_retry=True)

    def _end(self, job: _RemoteJob) -> None:
        self._jobs.remove(job)
        self._steps_ended += job.progress.done + 1 if job.progress else 0

    def _show_progress(self) -> None:
        latest = [job.progress for job in self._jobs if job.progress]
        done = self._steps_ended + sum(each.done for each in latest)
        if self._watch and latest and done:
            total = self._steps_ended + sum(each.total for each in latest)
            behind = min(latest, key=lambda each: each.round)
            self._watch(Progress(done, total, behind.round, behind.case, behind.doing))

    def _failure(self, cause: str) -> BenchError:
        return BenchError(f"{cause}{'. What was measured is in the store.' if self._first else ''}")


def _describe_worker() -> tuple[str, Machine]:
    """Runs on a worker, which finds this function in its own bench."""
    return __version__, describe_machine()
