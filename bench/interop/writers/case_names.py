"""The names that a case has in other tools."""

from dataclasses import replace

from bench.catalog.op import ascii_label
from bench.records import Case

ID_CHARACTERS = 8  # of a case's id in its name: labels can be alike, and other tools pair results by name


def group(case: Case) -> str:
    """The name that a case shares with its other backends and rivals."""
    return f"{case.suite}/{case.name} {_variant(replace(case, rival=None))}".strip()


def title(case: Case) -> str:
    """Unique in a suite, and the same from run to run. An imported case keeps the name that it came with."""
    own = [case.backend, case.id[:ID_CHARACTERS]] if case.op else []
    inside = " ".join([_variant(case), *own]).strip()
    return f"{case.name}[{inside}]" if inside else case.name


def _variant(case: Case) -> str:
    return ascii_label(case.variant) if case.op else case.variant


def full_title(case: Case, own_suite: str | None = None) -> str:
    """The title after its suite. `own_suite` holds the cases imported from the tool, which get no prefix."""
    return title(case) if case.suite == own_suite else f"{case.suite}::{title(case)}"
