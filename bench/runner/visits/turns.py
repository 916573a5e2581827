"""A timed visit: any number of sides take turns on the same cores, in short blocks."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import NamedTuple

from bench.records import Block, Blocks, GateResult
from bench.runner.hardware import canaries, machine
from bench.runner.processes.holders import HeldCase
from bench.runner.visits.visit import Side, SideProcesses
from bench.stats.machine_speed import quietest
from bench.stats.paired import replica_error
from bench.stats.slow_calls import slow_share

BLOCK_NS = 250_000  # a shared core's speed changes within a millisecond, and every side must meet the same
SHORT_BLOCK_NS = 20_000  # where a side has slow calls, so that most blocks hold none
MIN_BLOCKS = 3  # in a visit, so that one disturbed block does not decide it...
LONG_VISIT_NS = 100_000_000  # ...unless the blocks so far have taken this long
MAX_BLOCKS = 100  # beyond those that fill the visit: an in-place op's may be very short
COLD_NS = 10_000_000  # a longer block loses little by finding the caches cold
# Several threads take long to wake, and each one's core is disturbed at other moments. So their turn has as
# many blocks as fit in this time, and so has a turn of short blocks.
LONG_TURN_NS = 1_500_000
SIMILAR_SPEED = 2  # sides whose speeds are within this factor make the same number of calls in a block
# Memory layout alone moves a visit's ratio by more than this, so new visits tell more than further turns.
ENOUGH_ERROR, FEWEST_TURNS = 0.007, 12  # a standard error, and the turns that it must be taken from
CANARY_TIMES = 2  # before the turns and after them; the first finds the caches cold
# Enough blocks, up to 2**18 bytes each, to fill the holes in a process's heap. Where a case's buffers fall
# among those holes changes its time by up to 35%.
PADDING_BLOCKS, PADDING_BITS = range(300, 400), range(4, 19)


class TurnSettings(NamedTuple):
    span_ns: float  # for which each side is timed, unless only a ratio matters and it is known sooner
    # Whether the sides' own times matter, and not only their ratio. A turn then has a second block, which
    # finds the caches warm, and the canaries are timed beside the turns.
    absolute: bool
    # In a comparison, the inodes of the binaries that both sides run alike. All other code gets new pages.
    shared_code: Sequence[int] | None = None


class SideOutcome(NamedTuple):
    gate: GateResult
    blocks: Blocks | None  # None if it failed
    had_company: bool = False  # whether its process had held another case
    set_up_s: float = 0.0  # before the visit's first turn


@dataclass
class _Taker:
    """One side's blocks in a visit."""

    calls: int  # in a block
    call_ns: float  # the fastest of the gate and the warm-up, either of which may have been disturbed
    per_turn: int = 1  # blocks, of which the fastest counts
    least_calls: int = 0  # if it has slow calls
    made: list[Block] = field(default_factory=list)
    own_ns: float = 0.0  # of those
    turns_ns: list[float] = field(default_factory=list)  # the time of a call in each

    def add_turn(self, blocks: Sequence[Block]) -> None:
        self.made += blocks
        self.own_ns += sum(block.own_ns for block in blocks)
        self.turns_ns.append(min(block.elapsed_ns for block in blocks) / self.calls)

    def needs_more(self, span_ns: float) -> bool:
        count = len(self.made)
        if count * self.calls < self.least_calls:
            return True
        is_short = self.own_ns < span_ns or (count < MIN_BLOCKS and self.own_ns < LONG_VISIT_NS)
        return is_short and count < span_ns / SHORT_BLOCK_NS + MAX_BLOCKS

    def blocks(self, canaries_ns: tuple[float, ...], by_mean: bool) -> Blocks:
        samples = tuple(block.elapsed_ns / self.calls for block in self.made)
        blocks = Blocks(samples, self.calls, canaries_ns, tuple(self.turns_ns))
        if not by_mean:
            return blocks
        return replace(
            blocks, mean_ns=self.own_ns / (len(samples) * self.calls), slow_share=slow_share(self.made)
        )


def blocks_of(process: HeldCase, calls: int, blocks: int) -> list[Block]:
    return [Block(*each) for each in process.ask("turn", calls=calls, blocks=blocks)]


def random_padding(rng: random.Random) -> list[int]:
    return [rng.getrandbits(bits) + 1 for bits in rng.choices(PADDING_BITS, k=rng.choice(PADDING_BLOCKS))]


def timed_visit(
    sides: Sequence[Side], settings: TurnSettings, number: int, rng: random.Random
) -> list[SideOutcome]:
    """The sides have passed the gate. `number` is that of the visit, and chooses its cores."""
    began, gates = monotonic(), [side.gate or GateResult("ok") for side in sides]
    # An output with no checksum is checked in full, and the head against the references that the base leaves.
    in_order = any(
        side.case.code.judged_by and not gate.checksum for side, gate in zip(sides, gates, strict=True)
    )
    by_mean, threads = any(gate.mean_calls for gate in gates), max(side.case.threads for side in sides)
    block_ns = SHORT_BLOCK_NS if by_mean else BLOCK_NS
    # Each side is set up on cores of its own, and chance decides which need not move for the turns.
    firsts = rng.sample(range(number, number + len(sides) * threads, threads), len(sides))
    sides = [
        s._replace(cores=machine.cores_for(s.case.threads, at)) for s, at in zip(sides, firsts, strict=True)
    ]
    takers: dict[int, _Taker] = {}

    def warm_up(index: int) -> None:
        process, gate_ns = processes.running[index], gates[index].call_ns
        options = {"call_ns": gate_ns, "shared_code": settings.shared_code}
        calls, call_ns = process.ask("warm_up", block_ns=block_ns, **options)
        takers[index] = _Taker(calls, min(call_ns, gate_ns))
        process.pause()

    def turn(index: int) -> bool:
        taker, process = takers[index], processes.running[index]
        taker.add_turn(blocks_of(process, taker.calls, taker.per_turn))
        process.pause(look_again=False)
        may_end_early = not (settings.absolute or by_mean)
        return taker.needs_more(span_ns) and not (may_end_early and _ratio_is_known(takers, index))

    with SideProcesses(sides, in_order) as processes:
        processes.prepare(padding=random_padding(rng))
        processes.each(warm_up, calls=True)
        _match_blocks(takers, settings, by_mean or threads > 1)
        stretch = rng.uniform(1, 1.5)  # so that no period of slow calls always falls short of the end
        for index, taker in takers.items():
            taker.least_calls = math.ceil(stretch * gates[index].mean_calls)
        span_ns = max(settings.span_ns, *(stretch * gate.mean_calls * gate.call_ns for gate in gates))
        processes.pin(lambda side: machine.cores_for(side.case.threads, number))
        cores = machine.cores_for(threads, number) if sides[0].worker.isolates else []
        set_up_s, beside = monotonic() - began, _canaries(cores[:1], settings)
        with machine.running_on(cores and machine.other_cores(cores)):
            take_turns(processes, turn, rng)
        canaries_ns = quietest([*beside, *_canaries(cores[:1], settings)])
        processes.pin(lambda side: side.cores)
        processes.finish()
    blocks = {index: takers[index].blocks(canaries_ns, by_mean) for index in takers.keys() - processes.failed}
    return [
        SideOutcome(gate, blocks.get(index), index in processes.had_company, set_up_s)
        for index, gate in sorted(processes.gates.items())
    ]


def take_turns(processes: SideProcesses, turn: Callable[[int], bool], rng: random.Random) -> None:
    """The sides take turns until each has failed, or `turn` says that it needs no more.

    The order is drawn once: a side that ran twice in a row would find its caches warm.
    """
    due = rng.sample(sorted(processes.running), len(processes.running))
    while due:
        for index in list(due):
            needs_more = False
            with processes.dropping_on_failure(index):
                needs_more = turn(index)
            if not needs_more:
                due.remove(index)


def _ratio_is_known(takers: dict[int, _Taker], index: int) -> bool:
    """By the turns before this side's last, which the other has had too; so both get the same answer."""
    before = len(takers[index].turns_ns) - 1
    turns = [taker.turns_ns[:before] for taker in takers.values()]
    is_due = before >= FEWEST_TURNS and [len(each) for each in turns] == [before] * 2
    return is_due and replica_error(*turns) <= ENOUGH_ERROR


def _match_blocks(takers: dict[int, _Taker], settings: TurnSettings, long_turns: bool) -> None:
    """Like sides get like turns, as a block's first call is cold, and the fastest of more blocks faster."""
    calls = {index: taker.calls for index, taker in takers.items()}
    for taker in takers.values():
        alike = [i for i in calls if 1 / SIMILAR_SPEED <= takers[i].call_ns / taker.call_ns <= SIMILAR_SPEED]
        taker.calls = min(calls[each] for each in alike)
        block_ns = taker.calls * max(takers[each].call_ns for each in alike)
        fitting = int(LONG_TURN_NS / max(block_ns, SHORT_BLOCK_NS)) if long_turns else 0
        taker.per_turn = max(1 + (settings.absolute and block_ns < COLD_NS), fitting)


def _canaries(core: Sequence[int], settings: TurnSettings) -> list[tuple[float, ...]]:
    with machine.running_on(core if settings.absolute else ()):
        return [canaries.time_canaries() for _ in range(CANARY_TIMES * settings.absolute)]
