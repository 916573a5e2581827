"""A noisy machine on a fake clock, under the real gate, turns, sweeps, statistics and schedule."""

import math
import random
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import pytest

from bench.commands.comparing.pairing import Pair
from bench.plans.comparison import TimingPairs, comparison_plan
from bench.records import Block, Case, GateResult
from bench.runner.scheduler import schedule
from bench.runner.visits import turns
from bench.stats.summary import summarise

PARAMS = {"args": [{"shape": [4]}], "kwargs": {}}


class FakeSides:
    """Its speed flips and drifts, blocks meet spikes, and processes and interpreters are biased."""

    start_s, call_ns, shared_code = 2.5, 2e6, ()
    cold_ns, slowed_in_gate = 0, (1, 1)  # what a block's first call adds, and a factor for each side

    def __init__(self, ratios, seed, process_bias=0.007, interpreter_bias=0.0035, jitter=0.02, dispatches=0):
        """With `dispatches`, the sides lie at different addresses, and a call runs so many operators."""
        self.ratios, self.seed, self.rng = ratios, seed, random.Random(seed)
        self.process_bias, self.interpreter_bias, self.jitter = process_bias, interpreter_bias, jitter
        self.dispatches, self.share_layout = dispatches, not dispatches
        self.generation, self.now_s, self.state = 0, 0.0, 1.0
        self.biases, self.visits = {}, {}
        self.workers = [FakeWorker(self, side) for side in (0, 1)]

    def start_later(self, generations): ...

    def await_later(self): ...

    def renew(self):
        self.generation += 1
        self.now_s += self.start_s
        self.biases = {}

    def true_ratio(self, name):
        return self.ratios[int(name)]

    def open(self, name, side, visit):
        """The first visit, the gate, is 0."""
        self.now_s += 0.01 if visit else 0.05

    def time_of(self, name, side):
        gauss = self.rng.gauss
        bias = self.biases.setdefault((name, side), gauss(0, self.interpreter_bias))
        bias += gauss(0, self.process_bias) + 0.2 * (self.rng.random() < 0.01)  # a bad memory layout
        return self.call_ns * math.exp(bias) * (self.true_ratio(name) if side else 1)

    def block(self, time_ns):
        if self.rng.random() < 0.01:
            self.state = 2.6 - self.state
        is_preempted = self.rng.random() < 0.03
        drift = 1 + 0.2 * math.sin(self.now_s * 3)
        own = time_ns * self.state * drift * math.exp(self.rng.gauss(0, self.jitter))
        self.now_s += (elapsed := own * (5 if is_preempted else 1)) / 1e9
        return Block(elapsed, own, is_preempted)


class FakeWorker:
    isolates = forks = False

    def __init__(self, sides, side):
        self.sides, self.side = sides, side

    def end_processes(self, keeps): ...

    def hold(self, case, company=None):
        sides, key = self.sides, (case.id, self.side)
        visit = sides.visits[key] = sides.visits.get(key, -1) + 1
        time_ns = sides.time_of(*key) * (1 if visit else sides.slowed_in_gate[self.side])

        def ask(command, calls=1, blocks=1, block_ns=0, **_):
            if command == "warm_up":
                return max(1, int(block_ns / time_ns)), time_ns
            if not visit:  # the search for slow calls
                return [Block(time_ns, time_ns)] * 5
            return [sides.block(time_ns * calls + sides.cold_ns) for _ in range(blocks)]

        process = SimpleNamespace(
            gate=GateResult("ok", checksum="0", dispatches=sides.dispatches),
            has_company=False,
            open=lambda **_: sides.open(*key, visit) or True,
            ask=ask,
            confirm=lambda: None,
            pause=lambda look_again=True: None,
            pin=lambda cores: None,
        )
        return nullcontext(process)


@pytest.fixture
def fake_sides():
    return FakeSides


@pytest.fixture
def compare_on(monkeypatch):
    """For each case of these sides: its result, and all its visits."""
    monkeypatch.setattr(turns, "random_padding", lambda rng: [])

    def run(sides, threshold=2, budget=None):
        monkeypatch.setattr(turns, "monotonic", lambda: sides.now_s)
        cases = [Case(str(n), "s", f"b{n}", "custom", params=PARAMS) for n in range(len(sides.ratios))]
        plan = comparison_plan([Pair(case, case) for case in cases], TimingPairs(threshold, budget))
        job = replace(plan.job_on(sides), now=lambda: sides.now_s)
        list(schedule(plan, job))
        return [summarise(case, job.visits[case.id]) for case in cases], list(job.visits.values())

    return run
