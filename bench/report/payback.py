"""After how many calls a conversion, or scripting or compiling, has paid for itself."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from bench.report.entries import BASELINE, Entry

CONVERT = "convert"  # the op that times a change of layout
EAGER = "eager"


@dataclass(frozen=True)
class Payback:
    entry: Entry
    cost_ns: float  # once
    timed: bool  # whether the cost is a `convert` case's time, and not the case's own preparation
    back_ns: float | None  # converting such a tensor back, where that was timed too
    saving_ns: float  # in each call, against dense in eager mode
    doubtful: bool  # the saving, or loss, is within the spread of the two times

    @property
    def calls(self) -> int | None:
        """None if it never does."""
        return max(ceil(self.cost_ns / self.saving_ns), 1) if self.saving_ns > 0 else None


def paybacks_of(entries: Sequence[Entry]) -> list[Payback]:
    """The soonest first. Only checked times count."""
    checked = [(entry, time) for entry in entries if (time := entry.checked_ns)]
    conversions = {
        (_operand(entry), json.loads(entry.params).get("direction", "to")): time
        for entry, time in checked
        if entry.op == CONVERT and entry.mode == EAGER and entry.pass_ == "forward"
    }
    plain = {_work(e): (e, time) for e, time in checked if (e.backend, e.mode) == (BASELINE, EAGER)}
    paybacks = []
    for entry, time in checked:
        dense, dense_time = plain.get(_work(entry), (entry, time))
        if dense is entry or entry.op == CONVERT:
            continue
        # In any other mode the cost is more than the conversion, and the preparation has all of it.
        operand = _operand(entry) if conversions and entry.mode == EAGER else None
        there, back = conversions.get((operand, "to")), conversions.get((operand, "from"))
        if cost := there or entry.prepare_ns:
            noise = max(dense_time * (dense.spread or 0), time * (entry.spread or 0))
            saving = dense_time - time
            paybacks.append(Payback(entry, cost, bool(there), back, saving, abs(saving) < noise))
    return sorted(paybacks, key=lambda payback: (payback.calls is None, payback.calls or 0))


def _work(entry: Entry) -> object:
    """All that tells cases apart, besides backend and mode."""
    what = entry.suite, entry.name, entry.op, entry.call, entry.params
    return what, entry.dtype, entry.pass_, entry.threads, entry.cold


def _operand(entry: Entry) -> object:
    given = json.dumps(json.loads(entry.params).get("input"), sort_keys=True)
    return given, entry.backend, entry.dtype, entry.threads, entry.cold
