"""The plain values that every layer passes on. Standard library only: the worker shares them."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace
from os import PathLike
from pathlib import Path
from typing import Literal, NamedTuple

from bench.environment import hide
from bench.serialisation import INLINE, Json, digest, to_json

Status = Literal["ok", "wrong", "crashed", "timeout", "error", "unsupported", "unchecked"]
FAILURES: tuple[Status, ...] = ("wrong", "crashed", "timeout", "error")
STATUSES: tuple[Status, ...] = ("ok", *FAILURES, "unsupported", "unchecked")

Outcome = Literal["slower", "faster", "same", "inconclusive", "broken", "fixed", "skipped", "new"]

Location = str | PathLike[str]  # a file or folder, as a caller of the Python API names it
Locations = Location | Iterable[Location]

DEFAULT_THRESHOLD = 5.0  # percent: the least change that counts, where the user names none
# Raised by any change to bench that can move a case's time, so that history blames no commit for that.
TIMING_METHOD = 2


def resolve_path(root: str | Path, name: str) -> Path:
    """The path of a file that a suite in `root` names. The name may have either slash, or start with ~."""
    return Path(root, Path(name.replace("\\", "/")).expanduser())


def config_text(config: Json) -> str:
    """Such as "block=64 unroll=true"."""
    return " ".join(f"{name}={setting_text(value)}" for name, value in config.items())


def setting_text(value: object) -> str:
    """Text is quoted only where it could be taken for another value."""
    is_word = isinstance(value, str) and value[:1].isalpha() and value not in ("true", "false", "null")
    return str(value) if is_word else json.dumps(value, separators=(",", ":"))


@dataclass(frozen=True)
class Code:
    """The user's code for a case. Names are as the suite gives them, relative to `root`."""

    root: str = ""
    call: str | None = None
    reference: str | None = None
    setup: str | None = None
    canonical: str | None = None
    imports: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    cflags: tuple[str, ...] = ()
    ldflags: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    library: tuple[str, ...] = ()
    files: dict[str, str] = field(default_factory=dict)  # the digest of each file that these name
    judged_by: str | None = None  # the base's root, when its references must judge two copies of the kernels
    judged_as: str | None = None  # with it, the `reference_key` of the base's code
    kwargs: Json = field(default_factory=dict)  # that the call alone gets: its rival's, and its configuration
    reference_kwargs: Json | None = None  # if the reference is another rival, or another configuration
    # If the reference is a tuned call: the `kwargs` of the configurations that decide which of them serves.
    panel: tuple[Json, ...] = ()

    @property
    def kwargs_of_reference(self) -> Json:
        """What the reference gets besides the benchmark's arguments."""
        if self.reference_kwargs is not None:
            return self.reference_kwargs
        return {} if self.reference else self.kwargs

    @property
    def reference_key(self) -> str:
        """What tells its reference from the others under one root, besides the keywords."""
        function = [self.reference, None] if self.reference else [self.call, self.setup]
        built = self.sources, self.cflags, self.library, self.imports, self.include, self.ldflags
        return (self.judged_by and self.judged_as) or digest([function, self.canonical, built])

    @property
    def shaders(self) -> tuple[str, ...]:
        """The sources that are in Metal's language."""
        return tuple(name for name in self.sources if name.endswith(".metal"))

    @property
    def judge(self) -> str | None:
        """The function that gives a custom op's right answer."""
        return self.reference or self.call

    @property
    def is_torchs(self) -> bool:
        """Whether the case runs only torch's own code."""
        return (self.call or "torch.").startswith("torch.") and not (self.files or self.imports or self.setup)

    def moved(self, root: str, move: Callable[[str], str]) -> "Code":
        """The code under another root, with `move` applied to each name of a file or a module."""
        changes: Json = {
            key: tuple(map(move, getattr(self, key))) for key in ("imports", "sources", "include", "library")
        }
        for key in ("call", "reference", "setup", "canonical"):
            file, colon, function = (getattr(self, key) or "").rpartition(":")
            changes[key] = f"{move(file)}:{function}" if colon else function or None
        return replace(self, root=root, **changes)


@dataclass(frozen=True)
class Tolerance:
    """The user's limits, in place of the derived bound. A result must keep to all that are set."""

    rtol: float = 0.0
    atol: float = 0.0
    sqnr_db: float | None = None
    cosine: float | None = None

    @property
    def bounds_whole(self) -> bool:
        return self.sqnr_db is not None or self.cosine is not None

    @property
    def bounds_elements(self) -> bool:
        return bool(self.rtol or self.atol) or not self.bounds_whole

    def public(self) -> Json:
        """The limits that apply."""
        unused = () if self.bounds_elements else ("rtol", "atol")
        return {name: value for name, value in vars(self).items() if value is not None and name not in unused}

    def __str__(self) -> str:
        return " ".join(f"{name}={value:g}" for name, value in self.public().items())


@dataclass(frozen=True)
class KnownFault:
    status: Status
    reason: str


@dataclass(frozen=True)
class Case:
    """One thing to check and time: a benchmark at one point of its matrix and axes."""

    id: str
    suite: str
    name: str
    op: str
    backend: str = "dense"
    mode: str = "eager"
    dtype: str = "float32"
    pass_: str = "forward"
    threads: int = 1
    params: Json = field(default_factory=dict)  # canonical, defaults filled in
    matrix: Json = field(default_factory=dict)  # the point's values, as the suite gives them
    label: str = ""  # the parameters in a few characters
    code: Code = field(default_factory=Code)
    tags: tuple[str, ...] = ()
    timeout: float | None = None
    tolerance: Tolerance | None = None
    whole_domain: bool = False  # whether its kernel need be right only on values like its own
    cold: bool = False  # whether calls rotate through more copies of their inputs than the caches hold
    raises: str | None = None
    expect: KnownFault | None = None
    flops: float | None = None
    bytes: float | None = None
    density: float | None = None
    count: int | None = None  # calls in one pass of a model; 0 for an alternative to one of its layers
    fqns: tuple[str, ...] = ()  # the module that makes each of those calls
    rival: str | None = None  # its name among the benchmark's `rivals`, followed by its configuration
    config: Json = field(default_factory=dict)  # its value of each key of `tune`
    mixed_dtypes: bool = False  # whether the cases of its row differ in dtype
    thorough: bool = False  # whether the gate also tries its variations
    skip_variations: tuple[str, ...] = ()  # by name or by family
    variation: str | None = None  # the only one that it is checked with, as a counterexample is

    @property
    def axes(self) -> Json:
        return {
            "backend": self.backend,
            "mode": self.mode,
            "dtype": self.dtype,
            "pass": self.pass_,
            "threads": self.threads,
        }

    @property
    def choices(self) -> Json:
        """Its value of each matrix key and axis, and its rival's name: what `--across` can vary."""
        return {**({"rival": self.rival} if self.rival else {}), **self.matrix, **self.axes}

    @property
    def op_and_axes(self) -> Json:
        """The op and the axes, for output. An imported case has none, so each is None."""
        return {name: value or None for name, value in {"op": self.op, **self.axes}.items()}

    @property
    def row(self) -> str:
        """A key that is the same for cases that differ only in backend, mode or rival."""
        axes = self.mixed_dtypes or self.dtype, self.pass_, self.threads, self.cold
        return digest([self.suite, self.name, self.op, self.params, axes])

    @property
    def contender(self) -> str:
        """What tells a case from the others of its row."""
        mode = "" if self.mode == Case.mode else self.mode
        backend = "" if self.backend == Case.backend and (self.rival or mode) else self.backend
        dtype = self.dtype * (self.mixed_dtypes and self.dtype != Case.dtype and not self._names_dtype)
        return " ".join(filter(None, [self.rival, backend, mode, dtype]))

    @property
    def _names_dtype(self) -> bool:
        return self.mixed_dtypes and self.dtype in (self.rival or "").split("@")

    @property
    def rival_name(self) -> str:
        """Without its configuration."""
        return (self.rival or "").removesuffix(config_text(self.config)).rstrip()

    def judged_as_in(self, evidence: "Evidence") -> "Case":
        """With the configuration that the gate chose as its reference, if it chose one."""
        if evidence.reference_kwargs is None:
            return self
        chosen = json.loads(evidence.reference_kwargs)
        return replace(self, code=replace(self.code, reference_kwargs=chosen, panel=()))

    @property
    def is_whole_model(self) -> bool:
        return self.op == "model" and "module" not in self.params

    @property
    def variant(self) -> str:
        """The label, the rival and the axes that are not at their default, without the backend."""
        axes = {"mode": self.mode, "dtype": self.dtype, "pass_": self.pass_, "threads": self.threads}
        axes |= {"dtype": ""} if self._names_dtype else {}
        unusual = {name: value for name, value in axes.items() if value and value != getattr(Case, name)}
        words = [f"threads={value}" if name == "threads" else str(value) for name, value in unusual.items()]
        return " ".join(filter(None, [self.label, self.rival, *words, "cold" * self.cold])).strip()

    def public(self) -> Json:
        """The case as `--json` gives it."""
        return {
            "id": self.id,
            "suite": self.suite,
            "name": self.name,
            **self.op_and_axes,
            "params": {**self.matrix, **self.params},
            "label": self.label,
            "call": self.code.call,
            "rival": self.rival,
            "config": self.config or None,
            "tags": list(self.tags),
            "count": self.count,
            "fqns": list(self.fqns),
            "cache": "cold" if self.cold else "warm",
            "tolerance": self.tolerance.public() if self.tolerance else None,
        }


@dataclass(frozen=True)
class LoadedFile:
    """A file that a case's process loaded, or that a compiler read for it.

    A package from an index has one entry, for its METADATA file.
    """

    path: str  # relative to the case's root if it lies there
    digest: str
    installed: bool = False  # whether it lies in a Python environment or among the system's files
    installed_from: str | None = None  # the local folder or wheel that pip took it from

    @property
    def is_users(self) -> bool:
        return not self.installed or self.installed_from is not None

    @property
    def package(self) -> tuple[str, str] | None:
        """The name and version of the package that this entry stands for."""
        if not self.path.endswith(".dist-info/METADATA"):
            return None
        name, _, version = Path(self.path).parent.stem.rpartition("-")
        return name.lower(), version


@dataclass(frozen=True)
class Evidence:
    """What was observed of a case outside the timed calls, besides its status."""

    reference: str | None = None  # "builtin", "suite", or "self" where the call was its own reference
    bound_used: float | None = None  # the largest error over its bound; above 1 is wrong
    notes: tuple[str, ...] = ()
    kernels: tuple[str, ...] = ()  # that one call ran, as the profiler names them
    peak_bytes: int | None = None  # that one call allocated through torch
    prepare_ns: float | None = None  # converting, scripting or compiling, which is no part of the call's time
    device: str | None = None  # the device's name, if it is not the CPU
    # The lowest clock speeds of an NVIDIA GPU between the timed blocks, and why it was throttled.
    gpu_clock_mhz: int | None = None
    gpu_memory_clock_mhz: int | None = None
    throttling: tuple[str, ...] = ()
    extensions: tuple[str, ...] = ()  # each module that the suite imports, with its version
    loaded: tuple[LoadedFile, ...] = ()  # for a case with the user's code; not Python's files, nor torch's
    machine: str | None = None  # the key of the machine that it ran on, where that is not the run's own
    # Of the first call against its reference, each for the worst output.
    sqnr_db: float | None = None  # the signal-to-noise ratio; None for an exact result
    max_error: float | None = None
    max_ulps: float | None = None  # the largest error in units in the last place of the reference's element
    # From the operators of its reference, for a case that states no cost of its own.
    counted_flops: float | None = None
    counted_bytes: float | None = None
    instructions: float | None = None  # of one call, on all its threads
    count_source: str | None = None  # what counted them, and for which instruction set
    bound_scale: str | None = None  # "floor" where `bound_used` counts a derived bound's floor as half of it
    # Against the machine's peaks, for a case of a run that has a time and a cost.
    limit_ns: float | None = None  # the least time that they allow
    limit_share: float | None = None  # that time over the case's
    bound_by: str | None = None  # "arithmetic", "memory" or "overhead"
    beats_limit: bool | None = None
    counterexample: str | None = None  # the smallest variation that fails: a suite, or a live call's tensors
    reference_kwargs: str | None = None  # in JSON, of the configuration that served as the reference

    def explained(self, reason: str | None) -> str:
        """A result's reason, followed by its counterexample."""
        return "\n".join(filter(None, [str(reason), self.counterexample])).rstrip()


class CaseFailure(Exception):
    """Ends a visit to a case with a status other than `ok`."""

    def __init__(self, status: Status, reason: str, evidence: Evidence | None = None) -> None:
        super().__init__(reason := hide(reason))  # it may quote a kernel, a library or a compiler
        self.status, self.reason, self.evidence = status, reason, evidence or Evidence()


CAUSE_NOT_FOUND = "not found"  # how a cause begins if the profiles do not show one


@dataclass(frozen=True)
class Verdict:
    """How a case compares between two sides. The result that carries it is the head's."""

    verdict: Outcome
    ratio: float | None = None  # head's time over base's
    ratio_low: float | None = None
    ratio_high: float | None = None
    explanation: str | None = None  # why it is broken, fixed, new or skipped, or what would settle it
    replica_ratios: tuple[float, ...] = ()
    base_id: str | None = None  # the case on the base's side, which differs from the head's between rivals
    base_status: Status | None = None
    base_time_ns: float | None = None
    base_bound_used: float | None = None
    base_kernels: tuple[str, ...] = ()
    base_peak_bytes: int | None = None
    base_instructions: float | None = None
    base_extensions: tuple[str, ...] = ()
    base_loaded: tuple[LoadedFile, ...] = ()
    cause: str | None = None  # of a `slower` verdict


@dataclass(frozen=True)
class Figure:
    """An imported measurement that is not a time, or is a duration for which higher is better."""

    value: float
    unit: str = ""
    higher_is_better: bool = False


@dataclass(frozen=True)
class Timing:
    """A case's time over all its visits, in nanoseconds for one call."""

    time_ns: float
    spread: float | None = None  # how far the median block lies above the fastest, as a fraction
    calls: tuple[int, ...] = ()  # in each block, by round
    samples_ns: tuple[tuple[float, ...], ...] = ()  # by round, then by block
    canaries_ns: tuple[float, ...] = ()  # each canary's fastest time beside the blocks
    round_canaries_ns: tuple[tuple[float, ...], ...] = ()  # the same for each round
    mean_ns: float | None = None  # `time_ns` with what the kernel's own slow calls add
    margin: float | None = None  # how far another run's time may lie from it by chance, as a fraction


@dataclass(frozen=True)
class Ranking:
    """How a case stands among the timed cases of its row."""

    rank: int  # one more than the number of cases that are clearly faster
    speedup: float = 1.0  # the baseline's time over this case's
    speedup_low: float = 1.0
    speedup_high: float = 1.0
    baseline_id: str | None = None
    stage: str | None = None  # if it was screened: "winner", "finalist" or "dropped"


@dataclass(frozen=True)
class PlaceTime:
    """The time that one call spends in a function or a library, over all its threads."""

    name: str
    library: str
    base_ns: float | None = None  # None where there is no base
    head_ns: float = 0.0

    @property
    def change_ns(self) -> float:
        return self.head_ns - (self.base_ns or 0)


@dataclass(frozen=True)
class CallFacts:
    """What one call does on one side. A field is None where it could not be observed."""

    time_ns: float
    python_share: float = 0.0
    dispatch_share: float | None = None
    operators: int = 0  # without those that other operators call
    copies: int = 0
    allocations: int = 0  # through torch
    allocated_bytes: int = 0
    allocator: str | None = None  # the library that has `malloc`
    page_faults: float | None = None
    onednn: tuple[str, ...] = ()  # each primitive but the reorders, with its implementation
    reorders: int = 0
    reorder_ns: float = 0.0


@dataclass(frozen=True)
class Profile:
    """Where a call's time goes. The largest differences between the sides come first."""

    functions: tuple[PlaceTime, ...]
    libraries: tuple[PlaceTime, ...]
    base_call: CallFacts | None = None
    head_call: CallFacts = CallFacts(0)
    not_sampled: str | None = None  # why `functions` holds torch's operators instead


@dataclass(frozen=True)
class InstructionCount:
    """See `Evidence`."""

    instructions: float | None = None
    source: str | None = None
    why_none: str | None = None


@dataclass(frozen=True)
class GateResult:
    """What the gate found in one visit to a case."""

    status: Status
    reason: str | None = None
    evidence: Evidence = Evidence()
    # Of the output that passed. A later visit that gives the same output needs no reference.
    checksum: str | None = field(default=None, metadata={"key": "output"})
    dispatches: int = 0  # the operators that one call dispatches; counted in a first visit only
    call_ns: float = 0.0  # roughly, and only of a first visit; 0 if there is no call to time
    mean_calls: int = 0  # over which a mean holds the kernel's rare slow calls; 0 if it has none


class Block(NamedTuple):
    """Calls that were timed together."""

    elapsed_ns: float
    own_ns: float  # without the time for which other programs had the core
    was_preempted: bool = False


@dataclass(frozen=True)
class Blocks:
    """The timed blocks of one visit."""

    samples_ns: tuple[float, ...]  # the time of one call, from each block
    calls: int = 0  # in each block
    canaries_ns: tuple[float, ...] = ()  # each canary's fastest time between the blocks
    turns_ns: tuple[float, ...] = ()  # the fastest sample of each turn
    # Only if the gate found slow calls on some side of the visit.
    mean_ns: float | None = None  # of all the calls, without the time for which other programs had the core
    slow_share: float = 0.0  # that its own slow calls add to the others
    interpreter: int = 0  # how many times the run had replaced its interpreters
    screening: bool = False  # whether the visit served to choose the cases that are timed in the rounds


@dataclass(frozen=True)
class Visit:
    """One round's work on one case: a line of a run's journal."""

    case_id: str
    round: int
    gate: GateResult = field(metadata=INLINE)
    blocks: Blocks | None = field(default=None, metadata=INLINE)
    verdict: Verdict | None = None  # in a comparison: as it stands after this visit
    # Only a case's last visits have these, and they time nothing.
    profile: Profile | None = None
    count: InstructionCount | None = None
    # Whether the case's earlier visits are void, as they are when their machine was lost.
    restart: bool = field(default=False, metadata={"key": "anew"})


@dataclass(frozen=True)
class Result:
    """A case's outcome. Its parts: a timing and a ranking if timed, a verdict if compared, or a figure."""

    case: Case
    status: Status
    reason: str | None = None
    evidence: Evidence = field(default=Evidence(), metadata=INLINE)
    timing: Timing | None = field(default=None, metadata=INLINE)
    verdict: Verdict | None = field(default=None, metadata=INLINE)
    figure: Figure | None = field(default=None, metadata=INLINE)
    ranking: Ranking | None = field(default=None, metadata=INLINE)
    profile: Profile | None = None

    @property
    def time_ns(self) -> float | None:
        return self.timing.time_ns if self.timing else None

    @property
    def checked_ns(self) -> float | None:
        """The time, if the case passed the gate. Only such times are compared or charted."""
        return self.time_ns if self.status == "ok" else None

    @property
    def mean_ns(self) -> float | None:
        return self.timing.mean_ns if self.timing else None

    @property
    def margin(self) -> float | None:
        return self.timing.margin if self.timing else None

    @property
    def spread(self) -> float | None:
        return self.timing.spread if self.timing else None

    @property
    def flops(self) -> float | None:
        return self.evidence.counted_flops if self.case.flops is None else self.case.flops

    @property
    def bytes(self) -> float | None:
        return self.evidence.counted_bytes if self.case.bytes is None else self.case.bytes

    @property
    def rank(self) -> int | None:
        return self.ranking.rank if self.ranking else None

    @property
    def stage(self) -> str | None:
        return self.ranking.stage if self.ranking else None

    @property
    def speedup(self) -> float | None:
        return self.ranking.speedup if self.ranking else None

    @property
    def speedup_low(self) -> float | None:
        return self.ranking.speedup_low if self.ranking else None

    @property
    def speedup_high(self) -> float | None:
        return self.ranking.speedup_high if self.ranking else None

    @property
    def calls(self) -> tuple[int, ...]:
        return self.timing.calls if self.timing else ()

    @property
    def samples_ns(self) -> tuple[tuple[float, ...], ...]:
        return self.timing.samples_ns if self.timing else ()

    @property
    def all_samples_ns(self) -> list[float]:
        return [sample for blocks in self.samples_ns for sample in blocks]

    @property
    def expect_status(self) -> Status | None:
        return self.case.expect.status if self.case.expect else None

    @property
    def known_fault(self) -> bool:
        return self.expect_status == self.status

    @property
    def failed(self) -> bool:
        """Whether this is a finding: a failure that the suite does not expect."""
        return self.status in FAILURES and not self.known_fault

    @property
    def fault_gone(self) -> bool:
        return self.expect_status is not None and self.status == "ok"

    def public(self) -> Json:
        """The result as `--json` gives it."""
        parts = self.evidence, self.verdict, self.figure, self.profile
        return {
            **self.case.public(),
            "status": self.status,
            "reason": self.reason,
            "time_ns": self.time_ns,
            "mean_ns": self.mean_ns,
            "spread": self.spread,
            "margin": self.margin,
            "flops": self.flops,
            "bytes": self.bytes,
            "rounds": len(self.samples_ns),
            **{each.name: getattr(self.ranking, each.name, None) for each in fields(Ranking)},
            "expect": to_json(self.case.expect) if self.case.expect else None,
            **{name: value for part in parts if part for name, value in to_json(part).items()},
        }


def count_statuses(results: Iterable[Result]) -> dict[str, int]:
    """How many results have each status, in the order of STATUSES. Expected failures count apart."""
    counts = Counter("known fault" if result.known_fault else result.status for result in results)
    return {kind: counts[kind] for kind in (*STATUSES, "known fault") if counts[kind]}


@dataclass(frozen=True)
class Machine:
    """The facts about a computer that affect speed. Two computers of one kind have the same."""

    cpu: str
    arch: str
    isa: tuple[str, ...]
    cores: int
    os: str
    os_version: str = ""
    memory_bytes: int = 0
    power: str | None = None  # on a machine that has a battery: what it ran on

    @property
    def key(self) -> str:
        return digest([self.cpu, self.arch, self.isa, self.cores, self.os], 8)

    def key_with(self, device: str | None) -> str:
        """The key of a case that ran on this device."""
        return digest([self.key, device], 8) if device else self.key


@dataclass(frozen=True)
class MemoryLevel:
    name: str
    size: int | None = None  # in bytes, for all the threads together; None for DRAM
    gb_per_s: float = 0.0  # read and written


@dataclass(frozen=True)
class Peaks:
    """The fastest arithmetic and memory traffic that so many threads reach on a kind of machine."""

    machine: str  # its key
    threads: int
    gflops: dict[str, float] = field(default_factory=dict)  # by dtype
    memory: tuple[MemoryLevel, ...] = ()  # nearest first
    canaries_ns: tuple[float, ...] = ()  # their fastest times beside the measurement
    why_none: str | None = None


@dataclass(frozen=True)
class Build:
    """The torch that was measured, and the settings that it ran under."""

    torch: str
    commit: str
    python: str
    config: str
    capability: str  # the instruction set that torch dispatches to
    fingerprint: str  # of the binaries loaded
    env: dict[str, str] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return digest(to_json(self), 12)


@dataclass(frozen=True)
class Settings:
    """How a run measures."""

    rounds: int = 3  # so that a case still has a quiet round if two meet a busy machine
    visit_ms: float = 5.0  # of timed blocks in a round: more visits gain more than longer ones
    allow_unchecked: bool = False
    extra_rounds: int = 0  # the most that a row gets beyond `rounds`, if its visits are quick
    count: bool = False  # whether instructions are counted after the rounds

    @classmethod
    def for_rounds(cls, rounds: int | None, visit_ms: float, allow_unchecked: bool) -> "Settings":
        """Exactly so many rounds; or the default number, and up to six more where they are cheap."""
        return cls(rounds or cls.rounds, visit_ms, allow_unchecked, extra_rounds=0 if rounds else 6)


@dataclass(frozen=True)
class Shard:
    """One of the parts into which a run's cases were split."""

    index: int  # from 1
    count: int
    group: str | None = None  # shards with the same group key are read as one run
    whole: str = ""  # a digest of all the cases that were split


@dataclass(frozen=True)
class Invocation:
    """How a run was started, as far as that chose its cases and builds. Paths are as they were given."""

    folder: str  # the working directory
    suites: tuple[str, ...]
    options: Json  # by an option's name without its dashes: a list, with a value for each time it is given


@dataclass(frozen=True)
class Manifest:
    """The description of a run. It is written first; only its `details` are added to later."""

    id: str
    time: str  # ISO 8601, in UTC
    build: Build
    machine: Machine
    settings: Settings = Settings()
    label: str | None = None
    series: str = "default"
    commit: str | None = None
    commit_date: str | None = None
    bench: str = ""  # the version that wrote it
    kind: Literal["run", "compare", "import"] = "run"
    base: Build | None = None  # in a comparison, where `build` is the head's
    details: Json = field(default_factory=dict)  # what only one kind has, such as a comparison's threshold
    shard: Shard | None = None
    other_machines: tuple[Machine, ...] = ()  # of a cluster, or of a group of shards
    invocation: Invocation | None = None  # None for an import, and for a run from before it was stored
    timing_method: int = 1  # see TIMING_METHOD

    def machine_of(self, key: str | None, device: str | None = None) -> Machine:
        """The machine of a result that has this key."""
        return next((each for each in self.other_machines if each.key_with(device) == key), self.machine)

    def machine_key(self, evidence: Evidence) -> str:
        return evidence.machine or self.machine.key_with(evidence.device)


@dataclass(frozen=True)
class Run:
    manifest: Manifest
    results: tuple[Result, ...]
    finished: bool = True
    pending: int = 0  # cases that have no result yet
    missing_shards: tuple[int, ...] = ()

    @property
    def id(self) -> str:
        return self.manifest.id


def across_keys(across: str | None) -> list[str]:
    """The keys in a comparison's `across`, which joins them with commas."""
    return list(dict.fromkeys(key.strip() for key in across.split(","))) if across else []
