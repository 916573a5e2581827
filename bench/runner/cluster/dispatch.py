"""At the caller: gives each machine of a cluster a share, gathers the visits, and replaces what is lost."""

import logging
import secrets
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from time import monotonic, sleep
from typing import Any

import distributed
from distributed.comm.addressing import get_address_host, parse_address
from distributed.comm.registry import get_backend

from bench import __version__
from bench.errors import BenchError
from bench.records import Machine, Visit
from bench.runner.cluster import host
from bench.runner.cluster.luggage import pack
from bench.runner.machine import describe_machine
from bench.runner.schedule import Progress, Watcher
from bench.runner.shards import point_of
from bench.runner.work import Entry, Event, Events, Started, Work

CONNECT_S = 10
WORKERS_S = 60  # to wait for a worker when there is none: enough for a nanny or a container to start one
LOOK_S = 2 * host.REPORT_S  # without a report, after which the scheduler is asked who is left


@dataclass
class _Lot:
    """Entries that are to be measured on one machine."""

    entries: list[Entry]
    again: bool = False  # whether they have lost a worker before


@dataclass(eq=False)
class _Posting:
    """A lot on a worker."""

    lot: _Lot
    worker: str
    token: str
    future: Any
    heard: float = field(default_factory=monotonic)
    received: int = 0
    machine: Machine | None = None
    progress: Progress | None = None
    visiting: str | None = None  # the id of the case that it last said it would visit
    visits: dict[str, list[Visit]] = field(default_factory=dict)


def dispatch(
    address: str,
    work: Work,
    entries: Sequence[Entry],
    data: Path,
    watch: Watcher | None,
    home: Machine | None,
) -> Events:
    """As `work` gives them, from many machines. A visit from another kind than `home` has its key."""
    try:
        _check_address(address)
        client = distributed.Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise BenchError(f"no Dask scheduler answers at {address!r}: {error}") from error
    with _quiet_client(), client:
        dispatcher = _Dispatcher(client, work, data, watch, home)
        try:
            yield from dispatcher.events(entries)
        finally:
            dispatcher.recall()


def _check_address(address: str) -> None:
    """A client that fails for these reasons takes 20 s to close, and then prints a traceback."""
    scheme, _ = parse_address(address)
    get_backend(scheme)
    if scheme in ("tls", "wss") and not distributed.Security().get_connection_args("client")["ssl_context"]:
        raise ValueError("Dask's configuration names no certificates for TLS")


@contextmanager
def _quiet_client() -> Iterator[None]:
    """Dask logs tracebacks when its scheduler goes, which is told here in a sentence."""
    logger = logging.getLogger("distributed.client")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


class _Dispatcher:
    def __init__(
        self, client: Any, work: Work, data: Path, watch: Watcher | None, home: Machine | None
    ) -> None:
        self._client, self._work, self._data, self._watch, self._home = client, work, data, watch, home
        self._machines: dict[str, Machine] = {}  # by worker
        self._workers: list[str] = []  # that the scheduler had at the last look
        self._waiting: list[_Lot] = []
        self._postings: list[_Posting] = []
        self._first: Started | None = None
        self._steps_ended = 0
        self._news = threading.Event()

    def events(self, entries: Sequence[Entry]) -> Events:
        workers = self._free_workers()
        self._waiting = _split(entries, len(workers), again=False) or [_Lot([])]
        if self._watch and entries:
            self._watch(Progress(0, len(entries), 0, entries[0][-1]))
        while self._waiting or self._postings:
            for worker in self._free_workers() if self._waiting else ():
                if self._waiting:
                    self._post(self._waiting.pop(0), worker)
            self._news.wait(LOOK_S)
            self._news.clear()
            for posting in list(self._postings):
                yield from self._hear_from(posting)
            self._show_progress()

    def recall(self) -> None:
        for posting in self._postings:
            with suppress(Exception):  # a worker that cannot be told stops by itself, once it is not asked
                self._submit(posting.worker, host.stop, posting.token).result(LOOK_S)

    def _free_workers(self) -> list[str]:
        """One on each machine that has no share, in an order that is the same for the same machines."""
        deadline = monotonic() + WORKERS_S
        while True:
            self._look()
            busy = {get_address_host(posting.worker) for posting in self._postings}
            met = filter(self._meet, sorted(self._workers, reverse=True))
            by_host = {get_address_host(worker): worker for worker in met}
            free = [worker for name, worker in by_host.items() if name not in busy]
            if free or self._postings:
                return sorted(free, key=lambda worker: (self._machines[worker].key, worker))
            if monotonic() > deadline:
                raise self._failure(f"the cluster has had no worker for {WORKERS_S} s")
            sleep(host.REPORT_S / 4)

    def _look(self) -> None:
        try:
            self._workers = list(self._client.nthreads())
        except (OSError, AttributeError, RuntimeError) as error:
            # A client drops its scheduler once that is gone, so its absence shows in several ways.
            raise self._failure("the Dask scheduler no longer answers") from error

    def _meet(self, worker: str) -> bool:
        """Learns what machine it is on; False if it has gone."""
        if worker not in self._machines:
            try:
                version, self._machines[worker] = self._client.run(_introduce, workers=[worker])[worker]
            except (OSError, KeyError):
                return False
            except ImportError as error:
                raise BenchError(
                    f"worker {worker} needs torch-opbench[cluster] installed: {error}"
                ) from error
            if version != __version__:
                raise BenchError(f"worker {worker} has bench {version}, and this is {__version__}")
        return True

    def _post(self, lot: _Lot, worker: str) -> None:
        luggage = pack((case for entry in lot.entries for case in entry), self._data)
        share = host.Share(secrets.token_hex(8), self._work, lot.entries, luggage, careful=lot.again)
        self._postings.append(_Posting(lot, worker, share.token, self._submit(worker, host.begin, share)))

    def _submit(self, worker: str, function: Callable[..., object], *args: object) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # Bound here, so that Dask does not search the arguments for tasks of its own.
            task = partial(function, *args)
            future = self._client.submit(task, key=f"bench-{secrets.token_hex(8)}", workers=[worker])
        future.add_done_callback(lambda _: self._news.set())
        return future

    def _hear_from(self, posting: _Posting) -> Iterator[Event]:
        if not posting.future.done():
            if monotonic() - posting.heard > LOOK_S:
                self._look()
                if posting.worker not in self._workers:
                    yield from self._lose(posting)
            return
        try:
            report = posting.future.result(CONNECT_S)
        except (distributed.KilledWorker, CancelledError, TimeoutError):
            report = None
        except BenchError as error:
            raise BenchError(f"worker {posting.worker}: {error}") from None
        if report is None:
            yield from self._lose(posting)
            return
        posting.received, posting.heard = posting.received + len(report.events), monotonic()
        if not report.ended:
            posting.future = self._submit(posting.worker, host.ask, posting.token, posting.received)
        for event in report.events:
            if isinstance(event, Progress):
                posting.progress, posting.visiting = event, event.case.id
            elif isinstance(event, Started):
                yield from self._started(posting, event)
            else:
                yield self._placed(posting, event) if isinstance(event, Visit) else event
        if report.ended:
            self._end(posting)

    def _started(self, posting: _Posting, started: Started) -> Iterator[Started]:
        posting.machine = started.machine
        if self._first is None:
            self._first, self._home = started, self._home or started.machine
            others = {each.key: each for each in self._machines.values() if each.key != started.machine.key}
            yield replace(started, other_machines=tuple(others.values()))
        for own, first in zip(started.builds, self._first.builds, strict=True):
            if (own.torch, own.commit) != (first.torch, first.commit):
                raise BenchError(
                    f"worker {posting.worker} has torch {own.torch} ({own.commit[:12]}), and another has "
                    f"{first.torch} ({first.commit[:12]}); a run measures one version"
                )

    def _placed(self, posting: _Posting, visit: Visit) -> Visit:
        assert posting.machine and self._home
        evidence = visit.evidence
        if posting.machine.key != self._home.key:
            evidence = replace(evidence, machine=posting.machine.key_with(evidence.device))
        made = posting.visits.setdefault(visit.case_id, [])
        made.append(replace(visit, evidence=evidence, anew=not made))
        return made[-1]

    def _lose(self, posting: _Posting) -> Iterator[Visit]:
        """Its cases start again elsewhere. One that is in flight when a second worker goes has crashed."""
        posting.future.cancel()
        self._end(posting)
        self._machines.pop(posting.worker, None)
        entries = [
            e for e in posting.lot.entries if not self._work.is_settled(posting.visits.get(e[-1].id, []))
        ]
        if posting.lot.again:
            if posting.visiting is None:
                raise self._failure(
                    f"worker {posting.worker} was lost as it started, and so was the one before"
                )
            reason = "its Dask worker was lost, and so was the one that ran it again"
            for entry in (entry for entry in entries if entry[-1].id == posting.visiting):
                posting.visits.pop(posting.visiting, None)
                yield self._placed(posting, self._work.lost(entry, reason))
            entries = [entry for entry in entries if entry[-1].id != posting.visiting]
        self._look()
        machines = {get_address_host(worker) for worker in self._workers}
        self._waiting += _split(entries, max(len(machines), 1), again=True)

    def _end(self, posting: _Posting) -> None:
        self._postings.remove(posting)
        self._steps_ended += posting.progress.done + 1 if posting.progress else 0

    def _show_progress(self) -> None:
        heard = [posting.progress for posting in self._postings if posting.progress]
        done = self._steps_ended + sum(each.done for each in heard)
        if self._watch and heard and done:
            total = self._steps_ended + sum(each.total for each in heard)
            self._watch(min(heard, key=lambda each: each.round)._replace(done=done, total=total))

    def _failure(self, cause: str) -> BenchError:
        return BenchError(f"{cause}{'. What was measured is in the store.' if self._first else ''}")


def _introduce() -> tuple[str, Machine]:
    """Runs on a worker, which finds this function in its own bench."""
    return __version__, describe_machine()


def _split(entries: Sequence[Entry], count: int, again: bool) -> list[_Lot]:
    """Points are dealt out in turn: neighbours in a suite tend to cost alike."""
    lots = [_Lot([], again) for _ in range(count)]
    turns: dict[str, int] = {}
    for entry in entries:
        lots[turns.setdefault(point_of(entry[-1]), len(turns)) % count].entries.append(entry)
    return [lot for lot in lots if lot.entries]
