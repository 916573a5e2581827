"""The table cells of a run's result, which the terminal and Markdown share."""

from collections.abc import Sequence

from bench import wording
from bench.metrics import TIME, evidence_texts, measurements
from bench.records import Manifest, Result, Run
from bench.stats import machine_speed

NOTABLE_MEAN = 1.1  # over the usual time; a busy machine can add half as much


def time_cells(result: Result) -> list[str]:
    """Its time, spread and rate."""
    if not (time := measurements(result).get(TIME)):
        return ["", "", ""]
    spread = "" if result.spread is None else f"+{result.spread:.0%}"
    return [TIME.format(time), spread, wording.rate(time, result.flops, result.bytes)]


def remarks(result: Result) -> list[str]:
    """Whatever weakens its check, and its measurements other than time."""
    case, figure = result.case, result.figure
    texts = [
        slow_calls_text(result.time_ns, result.mean_ns),
        "known fault" if result.known_fault else "",
        "own reference" if result.evidence.reference == "self" else "",
        f"tolerance {case.tolerance}" if case.tolerance else "",
        "raised as it should" if case.raises and result.status == "ok" else "",
        f"{figure.value:.12g} {figure.unit}".strip() if figure else "",
    ]
    return [*filter(None, texts), *(evidence_texts(vars(result.evidence)) if measurements(result) else ())]


def slow_calls_text(time_ns: float | None, mean_ns: float | None) -> str:
    """Empty unless the kernel's own slow calls lift its mean time well above that of its usual call."""
    if not (time_ns and mean_ns and mean_ns >= NOTABLE_MEAN * time_ns):
        return ""
    return f"mean {TIME.format(mean_ns)}, as slow calls add {mean_ns / time_ns - 1:.0%}"


def disturbance(run: Run) -> str | None:
    """A warning, if most of the run's cases met only a disturbed machine."""
    return disturbance_by(machine_speed.canaries_of(run.results), run.manifest)


def disturbance_by(canaries_ns: Sequence[Sequence[float]], manifest: Manifest) -> str | None:
    """The same, from each case's canaries."""
    quiet_ns = machine_speed.quiet_canaries_of(manifest)
    if (slowdown := machine_speed.typical_slowdown(canaries_ns, quiet_ns) or 0) <= machine_speed.DISTURBED:
        return None
    return (
        f"The machine was disturbed for most of this run: fixed workloads took {slowdown - 1:.0%} longer "
        "than when it was quiet. The times are too high. Ranks suffer less, as the cases took turns."
    )
