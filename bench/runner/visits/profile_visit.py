"""A visit that profiles a case on one side or two. The sides take turns, so that they meet one machine."""

import random
from collections.abc import Sequence
from statistics import fmean, median

from bench.profiles.differences import ProfiledSide
from bench.profiles.samples import Recording
from bench.records import GateResult
from bench.runner.hardware import machine
from bench.runner.visits.turns import random_padding, take_turns
from bench.runner.visits.visit import Side, SideProcesses
from bench.serialisation import from_json

SPAN_NS = 300_000_000  # for which a side is usually sampled
BLOCK_NS = 2_000_000  # long beside the cost of starting and stopping the samplers
TURN_NS = 4_000_000
MIN_TURNS, MOST_SPANS = 5, 10  # a slow call gets so many turns, unless they take so many times the span


class SideFailure(Exception):
    def __init__(self, side: int, gate: GateResult) -> None:
        self.side, self.gate = side, gate


def profile_sides(sides: Sequence[Side], span_ns: float) -> list[ProfiledSide]:
    """Samples each side for about `span_ns`. They have passed the gate. Raises SideFailure."""
    rng, calls, recordings = random.Random(), dict[int, int](), dict[int, Recording]()
    turns: list[list[float]] = [[] for _ in sides]  # the mean time of a call in each

    def warm_up(index: int) -> None:
        call_ns = (gate := sides[index].gate) and gate.call_ns
        calls[index] = processes.running[index].ask("warm_up", block_ns=BLOCK_NS, call_ns=call_ns)[0]
        processes.running[index].pause()

    def turn(index: int) -> bool:
        turns[index].append(processes.running[index].ask("sampled_turn", calls=calls[index], span_ns=TURN_NS))
        processes.running[index].pause(look_again=False)
        whole = list(zip(*turns, strict=False))  # the turns that every side has had
        spent_ns = sum(fmean(max(TURN_NS, each) for each in times) for times in whole)
        return not processes.failed and spent_ns < span_ns * (1 if len(whole) >= MIN_TURNS else MOST_SPANS)

    with (
        machine.least_used(max(side.case.threads for side in sides)) as cores,
        SideProcesses(
            [side._replace(cores=cores[: side.case.threads]) for side in sides], in_order=True
        ) as processes,
    ):
        processes.prepare(padding=random_padding(rng))
        processes.each(warm_up, calls=True)
        take_turns(processes, turn, rng)
        for index in list(processes.running):
            with processes.dropping_on_failure(index):
                recordings[index] = from_json(Recording, processes.running[index].ask("recording"))
                processes.running[index].pause()
        if processes.failed:
            raise SideFailure(failed := min(processes.failed), processes.gates[failed])
    ratios = [median(a / b for a, b in zip(own, turns[-1], strict=False)) for own in turns]
    head_ns = recordings[len(sides) - 1].call_ns
    return [ProfiledSide(recordings[index], head_ns * ratio) for index, ratio in enumerate(ratios)]
