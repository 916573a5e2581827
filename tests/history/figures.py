"""Imported histories of figures and times that all change at one commit."""

from bench.commands.stored.importing import import_results

STEP_DAY = 12
# Each name's unit, its higher_is_better cell, and the factor of its step.
MIXED = {
    "load": ("ms", "", 2),
    "requests": ("ops/s", "", 0.5),
    "heap": ("MB", "", 1.5),
    "hits": ("%", "yes", 0.8),
    "waste": ("%", "no", 0.7),
    "score": ("ratio", "yes", 1.25),
}


def import_steps(folder, steps=MIXED):
    """Returns the store. It has a run on each of 24 days, whose commits are c0 to c23."""
    rows = [
        f"c{day},2026-03-{day + 1:02},{name},{80 * (factor if day >= STEP_DAY else 1)},{unit},{higher}"
        for day in range(24)
        for name, (unit, higher, factor) in steps.items()
    ]
    (folder / "steps.csv").write_text("\n".join(["commit,date,name,value,unit,higher_is_better", *rows]))
    import_results(folder / "steps.csv", results=folder / "results")
    return folder / "results"
