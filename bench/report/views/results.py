"""What is said of one result, apart from its row."""

from bench import wording
from bench.metrics import TIME, evidence_texts, figure_metric, measurements
from bench.records import Case, Evidence, Result, Run
from bench.stats import machine_speed

NOTABLE_MEAN = 1.1  # over the usual time; a busy machine can add half as much


def axis_words(case: Case, *without: str) -> list[str]:
    """Every axis but the backend and those named; empty where there is nothing to say."""
    words = {
        "dtype": case.dtype,
        "mode": case.mode,
        "pass": case.pass_,
        "threads": wording.count(case.threads, "thread") if case.threads else "",
        "cache": "cold cache" * case.cold,
    }
    return [text for axis, text in words.items() if axis not in without]


def unusual_axes(case: Case) -> list[str]:
    """The axes of the case's row that are not at their default."""
    dtype = Case.dtype if case.mixed_dtypes else case.dtype
    words = [each for each in (dtype, case.pass_) if each not in (Case.dtype, Case.pass_)]
    words += [f"threads={case.threads}" * (case.threads not in (0, Case.threads)), "cold" * case.cold]
    return list(filter(None, words))


def matrix_words(case: Case, without: str | None = None) -> list[str]:
    return [f"{key}={value}" for key, value in case.matrix.items() if key != without]


def other_modules(case: Case) -> list[str]:
    """The modules that make this call, besides the one that it is named after."""
    return list(dict.fromkeys(case.fqns))[1:]


def time_cells(result: Result) -> list[str]:
    """Its time, spread and rate."""
    if not (time := result.time_ns) or result.status not in ("ok", "unchecked"):
        return ["", "", ""]
    spread = "" if result.spread is None else f"+{result.spread:.0%}"
    return [TIME.format(time), spread, wording.rate(time, result.flops, result.bytes)]


def shows_accuracy(result: Result) -> bool:
    """Beside a time, it matters only for an approximate kernel, and between dtypes."""
    case = result.case
    return result.status == "ok" and bool(not result.time_ns or case.tolerance or case.mixed_dtypes)


def accuracy_text(result: Result) -> str:
    """For a page, which has no columns for it."""
    seen = result.evidence
    if not (result.time_ns and shows_accuracy(result)) or seen.max_error is None:
        return ""
    return "exact" if seen.sqnr_db is None else f"SQNR {seen.sqnr_db:.0f} dB, max error {seen.max_error:.2g}"


def figure_text(result: Result) -> str:
    figure = result.figure
    return figure_metric(figure.unit, figure.higher_is_better).format(figure.value) if figure else ""


def limit_text(evidence: Evidence) -> str:
    """Such as "72% arithmetic". A hardware limit says little of a case that overhead binds."""
    if evidence.bound_by in (None, "overhead"):
        return evidence.bound_by or ""
    return f"{wording.share(evidence.limit_share or 0)} {evidence.bound_by}"


def weaker_checks(result: Result) -> list[str]:
    tolerance = result.case.tolerance
    return ["own reference"] * (result.evidence.reference == "self") + [f"tolerance {tolerance}"] * bool(
        tolerance
    )


def caveats(result: Result) -> list[str]:
    """Any slow calls that lift its mean well above its usual time, and what weakens its check."""
    time, mean = result.time_ns, result.mean_ns
    if not (time and mean and mean >= NOTABLE_MEAN * time):
        return weaker_checks(result)
    return [f"mean {TIME.format(mean)}, as slow calls add {mean / time - 1:.0%}", *weaker_checks(result)]


def remarks(result: Result) -> list[str]:
    """Its caveats, and its measurements other than time."""
    figure = result.figure
    texts = [
        "known fault" * result.known_fault,
        "dropped early" * (result.stage == "dropped"),
        *caveats(result),
        "raised as it should" if result.case.raises and result.status == "ok" else "",
        f"{figure.value:.12g} {figure.unit}".strip() if figure else "",
    ]
    return [*filter(None, texts), *(evidence_texts(vars(result.evidence)) if measurements(result) else ())]


def disturbance(run: Run) -> str | None:
    """A warning, if most of the run's cases met only a disturbed machine."""
    if (slowdown := machine_slowdown(run) or 0) <= machine_speed.DISTURBED:
        return None
    return (
        f"The machine was disturbed for most of this run: fixed workloads took {slowdown - 1:.0%} longer "
        "than when it was quiet. The times are too high. Ranks suffer less, as the cases took turns."
    )


def disturbed_cases(run: Run) -> set[str]:
    """The ids of the cases that met only a disturbed machine, unless `disturbance` speaks for them all."""
    if not (quiet_ns := machine_speed.quiet_canaries_of(run.manifest)) or disturbance(run):
        return set()
    own = (result for result in run.results if not result.evidence.machine)
    return {
        r.case.id for r in own if r.timing and machine_speed.was_disturbed(r.timing.canaries_ns, quiet_ns)
    }


def machine_slowdown(run: Run) -> float | None:
    quiet_ns = machine_speed.quiet_canaries_of(run.manifest)
    return machine_speed.typical_slowdown(machine_speed.canaries_of(run.results), quiet_ns)
