"""The rules that name a cause, on made-up samples."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest

from bench.profiles.causes import ALL_SLOWER, cause_of
from bench.profiles.differences import MAX_FUNCTIONS, ProfiledSide, profile_of
from bench.profiles.samples import GENERATED, SYSTEM, Place, Recording, Samples

MUL, EXP = Place("at::native::mul_kernel [AVX2]", "libtorch_cpu"), Place("Sleef_expf8", "libtorch_cpu")
COPY, MALLOC = Place("memcpy", "libc"), Place("malloc", "libc")
PYTHON, DISPATCH = Place("_PyEval_EvalFrameDefault", "python"), Place("at::_ops::mul::call", "libtorch_cpu")
USUAL = {MUL: 40, EXP: 30, COPY: 10, MALLOC: 5, PYTHON: 5, DISPATCH: 10}
CONV = ("convolution", "jit:avx2", 9e4)


@dataclass(frozen=True)
class Resolved(Samples):
    """Samples whose places are given, as no library holds them."""

    places: Counter
    library: str

    def times(self):
        return self.places

    def allocator(self):
        return self.library


def side(micros, rng=None, asleep=0, allocator="libc", samples=3000, **facts):
    total_ns, shares = 1e3 * sum(micros.values()), np.array(list(micros.values())) / sum(micros.values())
    counts = rng.multinomial(samples, shares) if rng else samples * shares
    places = Counter({place: count * total_ns for place, count in zip(micros, counts, strict=True)})
    sampled = Resolved(total_ns, samples * total_ns, [], [], {}, places, allocator)
    usual = {"primitives": [], "operator_ns": {}, "operators": 2, "copies": 0, "page_faults": 0}
    time_ns = total_ns + 1e3 * asleep
    recording = Recording(
        samples, time_ns, allocations=1, allocated_bytes=8, samples=sampled, **usual | facts
    )
    return ProfiledSide(recording, time_ns)


@pytest.mark.parametrize(
    ("changes", "facts", "cause"),
    [
        ({EXP: 0, Place("expf", "libm"): 90}, {}, "another function: expf (libm) in place of Sleef_expf8"),
        ({Place("erf", "libm"): 20}, {}, "an extra function: erf (libm)"),
        ({MUL: 80}, {}, "more time in at::native::mul_kernel [AVX2] (libtorch_cpu)"),
        ({COPY: 30, DISPATCH: 13}, {"copies": 1, "operators": 3}, "more copies"),
        ({COPY: 30}, {}, "more time in copies"),
        ({SYSTEM: 50}, {"page_faults": 64}, "more page faults"),
        ({SYSTEM: 50}, {}, "more time in the operating system"),
        ({MALLOC: 0, Place("alloc", "libjemalloc"): 30}, {"allocator": "libjemalloc"}, "another allocator"),
        ({PYTHON: 60}, {"operators": 3}, "more time in Python"),  # far more than one more call costs
        ({PYTHON: 10, DISPATCH: 20}, {"operators": 4}, "more operator calls"),
        ({COPY: 40, SYSTEM: 30}, {"copies": 1, "page_faults": 64}, "more copies; more page faults"),
        ({}, {"asleep": 50}, "not found: the head waits"),
        # A difference that costs little is not the cause.
        (
            {MUL: 80, COPY: 11},
            {"copies": 1, "allocator": "libtcmalloc", "page_faults": 2},
            "more time in at::",
        ),
    ],
)
def test_a_cause_is_what_explains_the_lost_time(changes, facts, cause):
    assert cause_of(side(USUAL), side(USUAL | changes, **facts)).words.startswith(cause)


def test_onednn_says_what_generated_code_cannot():
    base, slower = side({GENERATED: 90, PYTHON: 10}, primitives=[CONV]), {GENERATED: 150, PYTHON: 10}
    heads = [("convolution", "ref:any", 15e4)], [CONV, ("reorder", "jit:uni", 6e4)], [CONV]
    assert [cause_of(base, side(slower, primitives=each)).words for each in heads] == [
        "another oneDNN implementation: convolution ref:any in place of convolution jit:avx2",
        "more oneDNN reorders",
        "more time in oneDNN's convolution jit:avx2",
    ]


def test_the_main_function_is_named_if_it_has_most_of_a_small_loss():
    base, rest = {MUL: 60, PYTHON: 20, DISPATCH: 20}, {PYTHON: 21, DISPATCH: 21}
    assert cause_of(side(base), side(rest | {MUL: 68})).words.startswith(f"more time in {MUL.name}")
    assert cause_of(side(base), side(rest | {MUL: 63})).words == ALL_SLOWER


def test_small_losses_in_many_places_are_not_guessed_at():
    new = {Place("f", "libtorch_python"): 10, Place("g", "libm"): 10}
    head = side(USUAL | new | {COPY: 20, PYTHON: 15, MALLOC: 15})
    assert cause_of(side(USUAL), head).words == "not found"


def test_the_noise_of_few_samples_names_no_function():
    rng, said = np.random.default_rng(0), Counter()
    for _ in range(200):
        places = [*USUAL, *(Place(f"f{n}", "libtorch_cpu") for n in range(rng.integers(30)))]
        micros = dict(zip(places, 1 + rng.pareto(3, len(places)), strict=True))
        factor = rng.choice([1.05, 1.2, 2])
        head = side({place: time * factor for place, time in micros.items()}, rng, samples=500)
        said[cause_of(side(micros, rng, samples=500), head).words] += 1
    assert said[ALL_SLOWER] >= 198


def test_no_time_is_lost_from_a_long_list_of_functions():
    micros = {Place(f"f{n}", f"lib{n % 3}"): n + 1 for n in range(100)}
    profile = profile_of([side(USUAL), side(micros)])
    assert len(profile.functions) == MAX_FUNCTIONS + 1 and profile.functions[0].name == "f99"
    for places in (profile.functions, profile.libraries):
        assert sum(each.base_ns for each in places) == pytest.approx(100e3)
        assert sum(each.head_ns for each in places) == pytest.approx(5050e3)


def test_a_function_that_becomes_far_slower_is_not_called_new():
    words = cause_of(side(USUAL), side(USUAL | {MUL: 3000})).words
    assert "more time in at::native::mul_kernel" in words
