import plotly.graph_objects as go
import pytest

from bench.records import Code
from bench.report.site.charts import density_figure, styles_of
from bench.report.views.run import RunView
from bench.report.views.sweeps import crossings
from tests.report.stores import sparse, sweep


def curves_of(results):
    return RunView(results).density_sweeps


def test_each_pattern_and_dtype_has_its_own_curve_titled_without_the_density():
    curves = curves_of([*sweep(), *sweep(pattern="block"), *sweep(dtype="float64")])
    assert [" ".join(curve.fixed) for curve in curves] == [
        "64x64 banded",
        "64x64 block",
        "64x64 banded float64",
    ]
    assert crossings(curves[0].speedups["sparse_csr"])[0].size == pytest.approx(0.05)


def test_matrices_from_files_and_single_densities_make_no_curve():
    files = [
        sparse("dense", d, 1e3, params={"input": {"file": f"{d}.mtx", "shape": [9, 9]}}) for d in (0.1, 0.2)
    ]
    assert curves_of([*files, sparse("dense", 0.1, 1e3), sparse("sparse_csr", 0.1, 1e3)]) == []


def test_a_time_that_was_not_checked_is_on_no_line():
    [curve] = curves_of([*sweep(), sparse("sparse_csr", 0.9, 1.0, status="unchecked")])
    assert (list(curve.lines["sparse_csr"]), curve.left_out) == ([0.001, 0.01, 0.1, 0.5], 1)


def test_a_dense_and_a_sparse_rival_share_one_chart_and_its_caption_names_them():
    results = [
        sparse(backend, density, time_ns, rival=rival, code=Code(call=f"mine.py:{rival}"))
        for density in (0.001, 0.01, 0.1, 0.5)
        for rival, backend, time_ns in (("mm", "dense", 1e6), ("csr", "sparse_csr", density * 2e7))
    ]
    [curve] = curves_of(results)
    assert curve.sentences() == ["csr sparse_csr is faster than mm below about 5% density, and slower above"]


def custom(first, second):
    params = {"args": [{"shape": [9], "density": first}], "kwargs": {"b": {"shape": [9], "density": second}}}
    return sparse(
        "dense", first, 1e3, op="custom", label="9", params=params, matrix={"a": first, "b": second}
    )


def test_two_inputs_swept_together_make_one_curve_and_swept_apart_make_several():
    assert len(curves_of([custom(d, d) for d in (0.1, 0.2)])) == 1
    apart = curves_of([custom(a, b) for a in (0.1, 0.2) for b in (0.1, 0.2)])
    assert [" ".join(curve.fixed) for curve in apart] == ["9 b=0.1", "9 b=0.2"]


def test_a_figure_is_valid_plotly_with_log_axes_and_a_ring_on_the_crossover():
    [curve] = curves_of(sweep())
    drawn = go.Figure(_with_real_colours(density_figure(curve, styles_of(curve.results))))
    assert drawn.layout.xaxis.type == drawn.layout.yaxis.type == "log"
    assert (*drawn.data[-1].x, *drawn.data[-1].y) == pytest.approx((0.05, 1e6))


def _with_real_colours(value):
    if isinstance(value, dict):
        return {key: "black" if key.endswith("color") else _with_real_colours(v) for key, v in value.items()}
    return [_with_real_colours(item) for item in value] if isinstance(value, list) else value
