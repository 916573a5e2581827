"""The commands that pages and messages offer, for a POSIX shell in the folder where they were made."""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.catalog.axes import AXES
from bench.environment import set_differently
from bench.history.events import HistoryEvent
from bench.records import DEFAULT_THRESHOLD, Case, Invocation, Manifest, Run, Settings
from bench.serialisation import Json
from bench.store.hidden_values import ENV_OPTIONS
from bench.suite.built_in_suites import built_in_names

# A rerun has a store of its own too: in the nightly store, a failure in any series would be a finding.
RERUN_PLACE = "--results", "reruns", "--series", "rerun"
MAX_NAMED_CASES = 20  # in a command; with more, it takes the whole suite
PATH_OPTIONS = "python", "base", "head", "base-root", "head-root"


@dataclass(frozen=True)
class Commands:
    """The fields are the options of `bench report`, which the commands must agree with."""

    results: Path = Path("results")
    out: Path = Path("reports")
    threshold: float = DEFAULT_THRESHOLD
    accepted: Path | None = None
    repo: str | None = None
    _invocations: dict[str, Invocation | None] = field(default_factory=dict, compare=False)  # by run
    _built_in: list[str] = field(default_factory=built_in_names, compare=False)

    def rerun(self, manifest: Manifest, row: Json) -> str | None:
        """Measures the case in this row of the run's table again, and leaves the history as it is."""
        if manifest.kind == "import":
            return None
        compared = manifest.kind == "compare"
        if not (started := self._started(manifest)):
            if compared or row["call"] or row["suite"] not in self._built_in:
                return None  # nothing tells where its suite or its two sides were
            started = Invocation("", (row["suite"],), {name: [str(row[name])] for name in AXES})
        ids = dict.fromkeys(filter(None, [row["id"], row["base_id"]]))  # a rival needs its base
        words = ["compare" if compared else "run", *started.suites, "-k", " or ".join(ids)]
        words += _given(started, (name for name in started.options if name not in ENV_OPTIONS))
        if compared:
            words += _option("threshold", manifest.details["threshold"], DEFAULT_THRESHOLD)
        if _only_counted(manifest):
            words.append("--count-only")
        else:
            words += _option("rounds", manifest.settings.rounds, Settings.rounds)
            words += _option("visit-ms", manifest.settings.visit_ms, Settings.visit_ms)
            words += ["--count"] * manifest.settings.count
        words += ["--allow-unchecked"] * manifest.settings.allow_unchecked
        if compared:
            return _with_side_variables(words, started, manifest.details.get("differences", ()))
        return _line([*words, *RERUN_PLACE], manifest.build.env)

    def compare_runs(self, base: Run, head: Run, cases: Sequence[Case]) -> str | None:
        """Times in turns what two runs timed apart. The user fills in a base that has since been replaced."""
        before, after = (self._started(run.manifest) for run in (base, head))
        if not (before and after and base.manifest.kind == head.manifest.kind == "run"):
            return None
        words = ["compare", *after.suites]
        words += ["-k", " or ".join(case.id for case in cases)] * (len(cases) <= MAX_NAMED_CASES)
        words += _given(after, (name for name in after.options if name != "python"))
        old, new = (started.options.get("python", [None])[0] for started in (before, after))
        is_rebuilt = old == new and base.manifest.build.fingerprint != head.manifest.build.fingerprint
        words += [*_option("base", "OLD_BUILD" if is_rebuilt else old), *_option("head", new)]
        ids = {case.id for case in cases}
        codes = ({r.case.id: (r.case.code, r.evidence.loaded) for r in run.results} for run in (base, head))
        was, now = ([own[name] for name in sorted(ids)] for own in codes)
        if edited := [(a[0].root, b[0].root) for a, b in zip(was, now, strict=True) if a != b]:
            words += ["--base-root", "OLD_FOLDER" if edited[0][0] == edited[0][1] else edited[0][0]]
        envs = base.manifest.build.env, head.manifest.build.env
        for option, own, other in zip(ENV_OPTIONS, envs, envs[::-1], strict=True):
            for name in (name for name in own if own[name] != other.get(name)):
                words += [f"--{option}", f"{name}={own[name]}"]
        words += [*self._threshold, *["--allow-unchecked"] * head.manifest.settings.allow_unchecked]
        return _line([*words, *RERUN_PLACE], dict(envs[0].items() & envs[1].items()))

    def repro(self, manifest: Manifest, row: Json) -> str | None:
        if manifest.kind == "import" or row["op"] in ("model", "problem"):
            return None
        started = self._started(manifest)
        options = started.options if started else {}
        python = (options.get("python") or options.get("head") or [None])[0]
        return _line(["repro", row["id"], "--run", manifest.id, *self._store, *_option("python", python)])

    def accept(self, event: HistoryEvent) -> str:
        """It ends with `--reason`, and the page adds the reader's words."""
        words = ["accept", event.id, "--series", event.run.manifest.series, *self._store, *self._threshold]
        return _line([*words, *_option("accepted", self.accepted), "--reason"])

    @property
    def diff_options(self) -> str:
        """What follows `bench diff BASE HEAD`."""
        return shlex.join([*self._store, *self._threshold])

    def full_page(self, manifest: Manifest) -> str:
        where = [*self._store, *_option("out", self.out, Commands.out), *_option("repo", self.repo)]
        return _line(["report", manifest.id, "--single-file", *where])

    def resume(self, manifest: Manifest) -> str:
        started, shard = self._started(manifest), manifest.shard
        words = ["run", "--resume", *self._store, *_option("shard", shard and f"{shard.index}/{shard.count}")]
        words += _given(started, ("python", "isolation")) if started else []
        return _line(words, manifest.build.env)

    def first_backends(self) -> str:
        """Stores a run that has backends to compare, in a series that is no nightly history."""
        return _line(["run", "resnet50", "-k", "avgpool", *self._store, "--series", "backends"])

    @property
    def _store(self) -> list[str]:
        return _option("results", self.results, Commands.results)

    @property
    def _threshold(self) -> list[str]:
        return _option("threshold", self.threshold, DEFAULT_THRESHOLD)

    def _started(self, manifest: Manifest) -> Invocation | None:
        if manifest.id not in self._invocations:
            given = manifest.invocation
            self._invocations[manifest.id] = _from_here(given) if given and given.suites else None
        return self._invocations[manifest.id]


def _only_counted(manifest: Manifest) -> bool:
    """A run's timing has a length, and a comparison's has a budget."""
    timing = manifest.details.get("budget") if manifest.kind == "compare" else manifest.settings.visit_ms
    return manifest.settings.count and not timing


def _from_here(started: Invocation) -> Invocation:
    """A relative path is kept, so that it works in any clone, unless it leads nowhere from this folder."""

    def found(name: str) -> str:
        there = Path(started.folder, name)
        name = str(there) if not os.path.lexists(name) and os.path.lexists(there) else name
        return f"./{name}" if name.startswith("-") else name

    paths = {key: list(map(found, started.options[key])) for key in PATH_OPTIONS if key in started.options}
    return Invocation(started.folder, tuple(map(found, started.suites)), started.options | paths)


def _given(started: Invocation, names: Iterable[str]) -> Iterator[str]:
    for name in names:
        for value in started.options.get(name, ()):
            yield from (f"--{name}", value)


def _with_side_variables(words: Sequence[str], started: Invocation, differences: Sequence[str]) -> str:
    """The shell supplies each hidden value, and stops if it has none.

    NAME comes from $NAME, or from $BASE_NAME and $HEAD_NAME if the sides had two hidden values.
    """
    given = [started.options.get(option, ()) for option in ENV_OPTIONS]
    before, after = [], []
    for option, own, other in zip(ENV_OPTIONS, given, given[::-1], strict=True):
        for word in own:
            if "=" in word:
                after += [f"--{option}", shlex.quote(word)]
                continue
            differs = set_differently(word) in differences
            source = f"{option.removesuffix('-env').upper()}_{word}" if differs and word in other else word
            if differs and source == word:
                before += ["-u", word]  # or the other side would inherit it
            is_plain = source.isascii() and source.isidentifier()
            value = f"${{{source}:?}}" if is_plain else f"$(printenv -- {shlex.quote(source)})"
            after += [f"--{option}", f'{shlex.quote(word + "=")}"{value}"']
    return " ".join([*([shlex.join(["env", *before])] if before else ()), _line(words), *after, *RERUN_PLACE])


def _option(name: str, value: object, default: object = None) -> list[str]:
    if value is None or value == default:
        return []
    return [f"--{name}", f"{value:.12g}" if isinstance(value, float) else str(value)]


def _line(words: Sequence[str], variables: dict[str, str] | None = None) -> str:
    settings = [
        f"{name}={shlex.quote(value)}" for name, value in (variables or {}).items() if name.isidentifier()
    ]
    return " ".join([*settings, "bench", shlex.join(words)])
