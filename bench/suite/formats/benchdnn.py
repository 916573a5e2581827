"""Reads oneDNN's benchdnn descriptors, such as `mb1ic3oc64_ih224oh112kh7sh2ph3_n"conv1"`, as ops."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

from bench import wording
from bench.catalog.parsers import Invalid
from bench.catalog.sliding_windows import Window
from bench.serialisation import Json

DEFAULT_BATCH = 2  # as in benchdnn

_PAIR = re.compile(r"(g|mb|ic|oc|[iokspd][dhw])(\d{1,12})_?")
_POOLINGS = {
    "max": ("max", "pooling_max"),
    "avg_np": ("avg_np", "pooling_avg_exclude_padding"),
    "avg_p": ("avg_p", "pooling_avg_include_padding"),
}

Descriptor = dict[str, int]  # such as {"ic": 3, "oc": 64}


@dataclass(frozen=True)
class BenchdnnProblem:
    """One descriptor: its op and parameters as a suite would give them, or the reason that no op fits."""

    name: str  # the descriptor's text, if it has no name
    repeats: int  # of the layer in its network
    op: str | None = None
    params: Json = field(default_factory=dict)
    reason: str | None = None


class _NoTorchOp(Exception):
    """A valid descriptor that no torch op can run."""


def problems_of(
    descriptor: str, batches: Sequence[int], algorithms: Sequence[str], transposed: bool
) -> Iterator[BenchdnnProblem]:
    """A descriptor with a kernel and `oc` is a convolution; with a kernel alone, a pooling; with no kernel,
    an inner product. A deconvolution's looks like a convolution's, so `transposed` must say that it is one.
    """
    keys: Descriptor = {}
    at = 0
    while pair := _PAIR.match(descriptor, at):
        keys[pair[1]], at = int(pair[2]), pair.end()
    if (rest := descriptor[at:]) and not rest.startswith("n"):
        raise Invalid(f"expected a key and a number that is not negative, as in ic64, and found {rest!r}")
    name, repeats = rest[1:].strip('"') or descriptor, 1
    if counted := re.fullmatch(r"(.+)\*(\d{1,12})", name):
        name, repeats = counted[1], int(counted[2])

    windowed = any(key[0] in "kspd" or key in ("od", "oh", "ow") for key in keys)
    pools = windowed and "oc" not in keys and "g" not in keys
    _require(keys, "ic", *([] if pools else ["oc"]))
    if windowed and not _axes(keys, pools):
        raise Invalid("it lacks a spatial size")
    layer = _linear if not windowed else _deconv if transposed else _conv
    for batch, algorithm in product(batches, algorithms if pools else [""]):
        sized = {**keys, "mb": batch or keys.get("mb", DEFAULT_BATCH)}
        try:
            op, params = _pooling(sized, algorithm) if pools else layer(sized)
            if 0 in params["input"] or keys.get("oc") == 0:
                raise _NoTorchOp("it has a size of zero, so there is nothing to check or time")
        except _NoTorchOp as why:
            yield BenchdnnProblem(name, repeats, reason=str(why))
        else:
            yield BenchdnnProblem(name, repeats, op, params)


def _require(keys: Descriptor, *names: str) -> None:
    if missing := [name for name in names if name not in keys]:
        raise Invalid(f"it lacks {' and '.join(missing)}")


def _axes(keys: Descriptor, pooling: bool = False) -> str:
    """The axis whose keys give each spatial dimension: `h` alone is a square, and `d` alone a cube.

    As in benchdnn, a stride, padding or dilation at its default adds no axis, nor does a pooling's dilation.
    """
    defaults = {"s": 1, "p": 0, "d": 0}
    telling = [key for key in keys if keys[key] != defaults.get(key[0]) and not (pooling and key[0] == "d")]
    given = "".join(axis for axis in "dhw" if any(key[1:] == axis for key in telling))
    if given in ("dh", "dw"):
        raise Invalid("with a depth, it needs both a height and a width, or neither")
    return {"h": "hh", "d": "ddd"}.get(given, given)


def _unpadded(keys: Descriptor, axis: str) -> Window:
    _require(keys, f"i{axis}", f"k{axis}")
    size, kernel, stride = keys[f"i{axis}"], keys[f"k{axis}"], keys.get(f"s{axis}", 1)
    if not (kernel and stride):
        raise Invalid("a kernel or a stride cannot be 0")
    return Window(size, kernel, stride, keys.get(f"d{axis}", 0) + 1, 0, 0)


def _window(keys: Descriptor, axis: str) -> tuple[Window, int]:
    """The window, with the descriptor's front padding on both sides, and the output's size."""
    window = _unpadded(keys, axis)
    size, stride = window.size, window.stride
    padding, output = keys.get(f"p{axis}"), keys.get(f"o{axis}")
    # benchdnn's divisions round toward zero.
    if not output:
        output = math.trunc((size - window.span + 2 * (padding or 0)) / stride) + 1
        if output < 1:
            raise Invalid(f"the kernel spans {window.span}, which leaves no output")
    elif padding is None:
        padding = math.trunc(((output - 1) * stride - size + window.span) / 2)
    return window._replace(before=padding or 0, after=padding or 0), output


def _fits(geometry: list[tuple[Window, int]], ceil_mode: bool = False) -> bool:
    """Whether torch's symmetric padding gives the descriptor's output size on each axis."""
    return all(w.before >= 0 and w._replace(ceil_mode=ceil_mode).output_size == n for w, n in geometry)


def _uneven_padding(geometry: list[tuple[Window, int]]) -> _NoTorchOp:
    before = [window.before for window, _ in geometry]
    after = [(output - 1) * w.stride - w.size + w.span - w.before for w, output in geometry]
    return _NoTorchOp(
        f"its output of {wording.shape([output for _, output in geometry])} needs padding of {before} "
        f"before and {after} after; torch's padding is equal on both sides, and never negative"
    )


def _window_params(keys: Descriptor, windows: list[Window]) -> Json:
    return {
        "input": [keys["mb"], keys["ic"], *(window.size for window in windows)],
        "kernel_size": [window.kernel for window in windows],
        "stride": [window.stride for window in windows],
        "padding": [window.before for window in windows],
        "dilation": [window.dilation for window in windows],
    }


def _channel_params(keys: Descriptor) -> Json:
    if not (groups := keys.get("g", 1)) or keys["ic"] % groups or keys["oc"] % groups:
        raise Invalid(f"its channels do not divide by {groups} groups")
    return {"out_channels": keys["oc"], "groups": groups}


def _transposed_window(keys: Descriptor, axis: str) -> Window:
    """A deconvolution's padding is what is cut from each end of its full output."""
    window = _unpadded(keys, axis)
    full = (window.size - 1) * window.stride + window.span
    before = keys.get(f"p{axis}")
    if (output := keys.get(f"o{axis}") or full - 2 * (before or 0)) < 1:
        raise Invalid(f"a padding of {before} leaves no output")
    before = math.trunc((full - output) / 2) if before is None else before
    return window._replace(before=before, after=full - output - before)


def _deconv(keys: Descriptor) -> tuple[str, Json]:
    windows = [_transposed_window(keys, axis) for axis in _axes(keys)]
    channels = _channel_params(keys)
    if len(windows) == 3:
        raise _NoTorchOp("bench has no deconvolution in three dimensions")
    if len(windows) == 1:  # as torch itself runs it
        windows.insert(0, Window(1, 1, 1, 1, 0, 0))
    if not all(w.before >= 0 and 0 <= w.before - w.after < max(w.stride, w.dilation) for w in windows):
        before, after = [w.before for w in windows], [w.after for w in windows]
        raise _NoTorchOp(
            f"it needs padding of {before} before and {after} after; "
            "torch's is never negative before, and is the same after or smaller by less than the stride"
        )
    extra = [window.before - window.after for window in windows]
    return "conv_transpose2d", _window_params(keys, windows) | channels | {"output_padding": extra}


def _conv(keys: Descriptor) -> tuple[str, Json]:
    geometry = [_window(keys, axis) for axis in _axes(keys)]
    windows = [window for window, _ in geometry]
    params = _window_params(keys, windows) | _channel_params(keys)
    if not _fits(geometry):
        if not all((w.stride, w.size, w.before) == (1, output, (w.span - 1) // 2) for w, output in geometry):
            raise _uneven_padding(geometry)
        params["padding"] = "same"
    return f"conv{len(windows)}d", params


def _pooling(keys: Descriptor, algorithm: str) -> tuple[str, Json]:
    kind = next((kind for kind, spellings in _POOLINGS.items() if algorithm in spellings), None)
    if kind is None:
        raise Invalid(f"unknown pooling --alg {algorithm!r}{wording.suggestion(algorithm, _POOLINGS)}")
    geometry = [_window(keys, axis) for axis in _axes(keys, pooling=True)]
    if len(geometry) == 3:
        raise _NoTorchOp("bench has no pooling in three dimensions")
    if len(geometry) == 1:  # as torch itself runs it
        geometry.insert(0, (Window(1, 1, 1, 1, 0, 0), 1))
    windows, ceil_mode = [window for window, _ in geometry], not _fits(geometry)
    if not _fits(geometry, ceil_mode):
        raise _uneven_padding(geometry)
    if any(window.before > window.kernel // 2 for window in windows):
        raise _NoTorchOp("torch allows padding of at most half the kernel")
    params: Json = _window_params(keys, windows) | {"ceil_mode": ceil_mode}
    if kind == "max":
        return "max_pool2d", params
    if max(params.pop("dilation")) > 1:
        raise _NoTorchOp("torch's average pooling has no dilation")
    # oneDNN counts as padding all that a last window overhangs, and torch counts none of it.
    divisor = {"divisor_override": math.prod(params["kernel_size"])} if kind == "avg_p" and ceil_mode else {}
    return "avg_pool2d", {**params, "count_include_pad": kind == "avg_p", **divisor}


def _linear(keys: Descriptor) -> tuple[str, Json]:
    if "g" in keys:
        raise Invalid("it has groups and no kernel")
    features = keys["ic"] * math.prod(keys[f"i{axis}"] for axis in _axes(keys))
    return "linear", {"input": [keys["mb"], features], "out_features": keys["oc"]}
