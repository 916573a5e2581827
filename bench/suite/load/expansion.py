"""Expands a benchmark into cases: one for each point of its matrix, on each combination of its axes."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bench import wording
from bench.catalog import parsers
from bench.catalog.axes import AXES, parse_axis
from bench.catalog.dtypes import BYTES
from bench.catalog.memory_cost import moved_bytes
from bench.catalog.op import Workload
from bench.catalog.ops import OPS
from bench.catalog.ops.model import step_params
from bench.catalog.parsers import Invalid, KeyPath, within
from bench.catalog.tuning import configurations, panel_of
from bench.records import Case, Code, KnownFault, Tolerance, config_text
from bench.serialisation import Json, digest
from bench.suite.load import case_ids
from bench.suite.load.case_conditions import CaseCondition
from bench.suite.load.code_keys import (
    CPP_KEYS,
    FUNCTION_KEYS,
    ROW_AXES,
    Rival,
    parse_code,
    rivals_of,
    with_first_as_reference,
)
from bench.suite.load.matrix_variables import (
    bind,
    cost_at,
    embedded_variables,
    resolve,
    value_count,
    variables,
)
from bench.suite.load.referenced_files import ReferencedFiles
from bench.suite.load.suite_keys import Benchmark, Suite


class Expansion:
    """One benchmark's cases. `size` counts them before any is made. Errors' paths start at the benchmark."""

    def __init__(self, benchmark: Benchmark, suite: Suite, files: ReferencedFiles, overrides: Json) -> None:
        self._benchmark, self._suite, self._files = benchmark, suite, files
        self._op = OPS[str(benchmark.op)]
        self._template = {
            name: getattr(benchmark, name)
            for name in ("params", "args", "kwargs", "module", "step", "optimizer", *FUNCTION_KEYS, *CPP_KEYS)
        }
        self._rivals = rivals_of(benchmark)
        self._template["rivals"] = {rival.name: rival.code for rival in self._rivals}
        self._template["keywords"] = {rival.name: rival.kwargs for rival in self._rivals}
        self._tolerances = {rival.name: self._tolerance(rival) for rival in self._rivals}
        self._matrix = dict(benchmark.matrix)
        self._codes: dict[str, Code] = {}  # by how the keys are written: most points share one
        self._axis_keys: dict[str, str] = {}  # the matrix keys that give an axis its values, with that axis
        self._axes = {name: self._axis(name) for name in AXES} | {
            n: overrides[n] for n in AXES if n in overrides
        }
        self._shrink = (
            {"shrink": overrides["shrink"][0]} if "shrink" in overrides and benchmark.problem else {}
        )
        self._has_dtype_rivals = any("dtype" in rival.axes for rival in self._rivals)
        self._parameter_keys = self._find_parameter_keys()
        self._check_keys()
        self._exclude = [self._condition(c, "exclude", i) for i, c in enumerate(benchmark.exclude)]
        self._expect = [
            (self._condition(fault.when, "expect", i, "when"), KnownFault(fault.status, fault.reason))
            for i, fault in enumerate(benchmark.expect)
        ]
        self.size = sum(
            math.prod(map(len, (*self._matrix.values(), *(self._axes | rival.axes).values())))
            * math.prod(map(len, rival.tune.values()))
            for rival in self._rivals
        )

    def parameter_values(self) -> int:
        """How many values the parameters of all points hold, once each `$name` is replaced."""
        count = math.prod(map(len, self._matrix.values()))
        totals = {name: value_count(row) * count // len(row) for name, row in self._matrix.items()}
        named = [resolve(name, totals) or name for name, _ in variables(self._template)]
        return count * value_count(self._template) + sum(totals[n] for n in (*named, *self._parameter_keys))

    def cases(self) -> Iterator[Case]:
        # The cases of a row are neighbours, since they share a reference.
        in_row = ("dtype", *ROW_AXES) if self._has_dtype_rivals else ROW_AXES
        grid = [
            {**shared, "rival": rival.name, "config": config, **own}
            for shared in _combinations(self._axes, [name for name in reversed(AXES) if name not in in_row])
            for rival in self._rivals
            for config in configurations(rival.tune)
            for own in _combinations(self._axes | rival.axes, in_row)
        ]
        for row in itertools.product(*self._matrix.values()):
            point = dict(zip(self._matrix, row, strict=True))
            exclude = [condition for condition in self._exclude if condition.matches_point(point)]
            if any(condition.only_matrix_keys for condition in exclude):
                continue
            try:
                yield from self._cases_at(point, grid, exclude)
            except Invalid as error:
                where = ", ".join(f"{name}={value}" for name, value in point.items())
                message = f"{error} (at {where})" if where else str(error)
                raise Invalid(message, *self._origin(error.path, point)) from None

    def _cases_at(self, point: Json, grid: list[Json], exclude: list[CaseCondition]) -> Iterator[Case]:
        benchmark, defaults, op = self._benchmark, self._suite.defaults, self._op
        bound = {name: value and bind(value, point) for name, value in self._template.items()}
        codes = self._codes_of_rivals(bound)
        cold = (benchmark.cache or defaults.cache) == "cold"
        given = {**bound["params"], **{name: point[name] for name in self._parameter_keys}}
        if self._op.takes_args:
            given = {"args": bound["args"], "kwargs": {**bound["kwargs"], **given}}
            given |= {"module": str(bound["module"])} if bound["module"] else {}
            given |= step_params(bound["step"], bound["optimizer"]) if op.name == "model" else {}
        with within(*(() if self._op.takes_args else ("params",))):
            params = op.parse(given, self._files.describe) | self._shrink
            exclude = [condition for condition in exclude if condition.matches_params(params)]
            grid = [axes for axes in grid if not any(condition.matches_axes(axes) for condition in exclude)]
            if not grid:
                return
            workload = op.workload(params)
        specs = [operand.spec for operand in workload.operands.values()]
        expect = [(c, f) for c, f in self._expect if c.matches_point(point) and c.matches_params(params)]
        # Code that the matrix varies goes in the label, so that its cases can be told apart.
        varied = [
            word
            for rival in self._rivals
            for key in ("call", "setup", *CPP_KEYS)
            if (written := (bound | bound["rivals"][rival.name])[key]) != (self._template | rival.code)[key]
            for word in (getattr(codes[rival.name], key) if key in CPP_KEYS else [written])
        ]
        varied = list(dict.fromkeys(varied)) if benchmark.rivals else varied
        shared: Json = {
            "suite": self._suite.suite,
            "name": benchmark.name,
            "op": op.name,
            "params": params,
            "matrix": point,
            "label": " ".join([*varied, op.label(params)]).strip(),
            "tags": tuple(dict.fromkeys([*defaults.tags, *benchmark.tags])),
            "timeout": benchmark.timeout or defaults.timeout,
            "raises": benchmark.raises,
            "skip_variations": tuple(dict.fromkeys([*defaults.skip_variations, *benchmark.skip_variations])),
            "variation": benchmark.variation,
            "cold": cold,
            "mixed_dtypes": self._has_dtype_rivals and len({axes["dtype"] for axes in grid}) > 1,
            "whole_domain": benchmark.whole_domain,
            "count": len(benchmark.fqns) or None if benchmark.count is None else benchmark.count,
            "fqns": tuple(benchmark.fqns),
            "density": next((spec.stored / spec.size for spec in specs if spec.sparse and spec.size), None),
        }
        codes = self._with_keywords(codes, bound, grid)
        kernels: dict[str, tuple[Code, str]] = {}  # by name, each with its part of the id
        ids = set()
        for axes in grid:
            rival, config, plain = axes["rival"], axes["config"], {name: axes[name] for name in AXES}
            if (name := f"{rival} {config_text(config)}".strip() if config else rival) not in kernels:
                code = replace(codes[rival], kwargs=codes[rival].kwargs | config) if config else codes[rival]
                named = shared["suite"], benchmark.name, op, params, code, cold, benchmark.variation
                kernels[name] = code, case_ids.point_digest(*named)
            code, point_id = kernels[name]
            if (own_id := case_ids.case_id(point_id, plain)) in ids:
                own_id = case_ids.case_id(point_id, plain, rival)
            ids.add(own_id)
            yield Case(
                id=own_id,
                rival=name or None,
                config=config,
                code=code,
                tolerance=self._tolerances[rival],
                backend=axes["backend"],
                mode=axes["mode"],
                dtype=axes["dtype"],
                pass_=axes["pass"],
                threads=axes["threads"],
                expect=next((fault for condition, fault in expect if condition.matches_axes(axes)), None),
                **self._cost(workload, point, axes),
                **shared,
            )

    def _cost(self, workload: Workload, point: Json, axes: Json) -> Json:
        """As the suite states it, or as a built-in op declares it. The worker counts what is left."""
        cost = {}
        if axes["pass"] == "forward":
            cost = {"flops": workload.flops, "bytes": moved_bytes(workload, axes["dtype"])}
        for key, stated in (("flops", self._benchmark.flops), ("bytes", self._benchmark.bytes)):
            if stated is not None:
                with within(key):
                    cost[key] = cost_at(stated, {"itemsize": BYTES[axes["dtype"]], **point})
        return cost

    def _codes_of_rivals(self, bound: Json) -> dict[str, Code]:
        codes, first = {}, bound | bound["rivals"][self._rivals[0].name]
        for rival in self._rivals:
            keys = bound | bound["rivals"][rival.name]
            if self._op.name == "custom":
                keys = with_first_as_reference(keys, first)
            if (written := repr([keys[key] for key in (*FUNCTION_KEYS, *CPP_KEYS)])) not in self._codes:
                template, model = self._template | rival.code, self._op.name == "model"
                named = [role for role in FUNCTION_KEYS if keys[role] or template[role] is not None]
                with rival.locating_errors():
                    self._codes[written] = parse_code(keys, named, self._suite.imports, self._files, model)
            codes[rival.name] = self._codes[written]
        return codes

    def _with_keywords(self, codes: dict[str, Code], bound: Json, grid: list[Json]) -> dict[str, Code]:
        """Each rival's code with its own keywords, and with the first's for a reference that is the first."""
        first, keywords = self._rivals[0], bound["keywords"]
        if not any(rival.kwargs or rival.tune for rival in self._rivals):
            return codes
        codes = {name: replace(code, kwargs=keywords[name]) for name, code in codes.items()}
        if bound["reference"] or self._op.built_in:
            return codes
        left = {digest(axes["config"]): axes["config"] for axes in grid if axes["rival"] == first.name}
        panel = [
            keywords[first.name] | each for each in panel_of([*left.values()] or configurations(first.tune))
        ]
        judged: Json = {"reference_kwargs": panel[0], "panel": tuple(panel) if len(panel) > 1 else ()}
        for rival in self._rivals:
            code = codes[rival.name]
            if code.reference or code.call == codes[first.name].call:
                codes[rival.name] = replace(code, **judged)
            elif rival.tune:  # another model, which is its own reference
                own = panel_of([axes["config"] for axes in grid if axes["rival"] == rival.name])
                codes[rival.name] = replace(code, panel=tuple(code.kwargs | each for each in own))
        return codes

    def _tolerance(self, rival: Rival) -> Tolerance | None:
        section = rival.tolerance or self._benchmark.tolerance or self._suite.defaults.tolerance
        return Tolerance(**section.model_dump()) if section else None

    def _axis(self, name: str) -> list[Any]:
        """An axis's values: from the benchmark, its matrix (directly or as `dtype: $t`) or the defaults."""
        field = "pass_" if name == "pass" else name
        own = getattr(self._benchmark, field)
        variable = next((found for found, path in variables(own) if not path), None)
        if in_matrix := resolve(variable or name, self._matrix):
            if own is not None and variable is None:
                raise Invalid(f"{name} is given both here and in the matrix", name)
            self._axis_keys[in_matrix] = name
            with within("matrix", in_matrix):
                return parse_axis(name, self._matrix.pop(in_matrix))
        if variable:
            raise self._unknown_variable(variable, (name,))
        for found, path in variables(own):
            raise Invalid(f"write `{name}: ${found}`, without a list around it", name, *path)
        inherited = getattr(self._suite.defaults, field)
        with within(name):
            return parse_axis(name, next(v for v in (own, inherited, AXES[name].default) if v is not None))

    def _unknown_variable(self, name: str, path: KeyPath) -> Invalid:
        if parsers.key(name) in AXES:
            return Invalid(f"${name} is an axis, and cannot be used as a value", *path)
        hint = wording.suggestion(f"${name}", [f"${known}" for known in self._matrix])
        return Invalid(f"${name} is not a key of the matrix{hint}", *path)

    def _find_parameter_keys(self) -> list[str]:
        """The matrix keys that are never used as `$key`. They are parameters of the op."""
        for name, path in variables(self._matrix, ("matrix",)):
            raise Invalid(f"a value in the matrix cannot itself be a name such as ${name}", *path)
        for text, path in embedded_variables(self._template, self._matrix):
            raise Invalid(f"in {text!r}: a $name is replaced only as a whole value, as in [$n, $n]", *path)
        named = set()
        for name, path in variables(self._template):
            if (known := resolve(name, self._matrix)) is None:
                raise self._unknown_variable(name, path)
            named.add(known)
        return [name for name in self._matrix if name not in named]

    def _check_keys(self) -> None:
        benchmark = self._benchmark
        for rival in self._rivals:
            with rival.locating_errors():
                self._check_code_keys(self._template | rival.code, rival.name)
        for name in (
            () if self._op.takes_args or benchmark.problem else ("args", "kwargs", "reference", "canonical")
        ):
            if getattr(benchmark, name):
                instead = f"{benchmark.op} has `params` and its own reference"
                raise Invalid(f"`{name}` is for `op: custom`; {instead}", name)
        if not any((self._template | rival.code)["call"] for rival in self._rivals):
            self._check_code_keys(self._template, "")
        for name in ("module", "step", "optimizer") if self._op.name != "model" else ():
            if getattr(benchmark, name):
                raise Invalid(f"`{name}` says how a model is called, so it is for `op: model`", name)
        seen = set()
        sections = {"kwargs": benchmark.kwargs, "params": benchmark.params, "matrix": self._parameter_keys}
        for section, names in sections.items():
            for name in names:
                if (canonical := parsers.key(name) if self._op.built_in else name) in seen:
                    raise Invalid(f"the parameter {name!r} is given twice", section, name)
                seen.add(canonical)
        for rival in self._rivals:
            self._check_keywords(rival, seen)

    def _check_keywords(self, rival: Rival, shared: set[str]) -> None:
        for path, given in ((rival.tune_path, rival.tune), (("rivals", rival.name, "kwargs"), rival.kwargs)):
            if given and not (self._template | rival.code)["call"]:
                remedy = f"to vary a parameter of torch's own {self._op.name}, use `matrix`"
                raise Invalid(
                    f"`{path[-1]}` gives keyword arguments to a `call`, and there is none; {remedy}", *path
                )
        for name in rival.tune.keys() & {*shared, *rival.kwargs}:
            raise Invalid(f"the parameter {name!r} is given twice", *rival.tune_path, name)
        for name, path in variables(rival.tune, rival.tune_path):
            raise Invalid(
                f"a value to tune cannot be a name such as ${name}; use `exclude` to drop some", *path
            )

    def _check_code_keys(self, keys: Json, rival: str) -> None:
        if self._op.takes_args and not keys["call"]:
            raise Invalid(f"`op: {self._op.name}` needs a `call`", *(("rivals", rival) if rival else ()))
        for name in ("reference", "setup", "canonical") if self._op.name == "model" else ():
            if keys[name]:
                raise Invalid(f"`op: model` takes no `{name}`: it is checked against a float64 copy", name)
        for name in ("sources", "library"):
            if keys[name] and not keys["call"]:
                raise Invalid(f"`{name}` needs a `call` that names the op, as in torch.ops.mine.swish", name)
        if keys["setup"] and not keys["call"]:
            raise Invalid("`setup` prepares the arguments of a `call`, and there is none", "setup")

    def _condition(self, given: Json, *path: str | int) -> CaseCondition:
        with within(*path):
            if not given and path[0] == "exclude":
                raise Invalid("an empty mapping would exclude every case")
            describe, rivals = self._files.describe, self._benchmark.rivals
            tuned: dict[str, list[Any]] = {}
            for name, row in (each for rival in self._rivals for each in rival.tune.items()):
                tuned[name] = [*tuned.get(name, ()), *(v for v in row if v not in tuned.get(name, ()))]
            return CaseCondition(given, self._op, self._matrix, self._axis_keys, describe, rivals, tuned)

    def _origin(self, path: KeyPath, point: Json) -> KeyPath:
        """Where the value at `path` is written, which is in the matrix if it came from there."""

        def in_matrix(name: str, rest: KeyPath) -> KeyPath:
            return ("matrix", name, [item is point[name] for item in self._matrix[name]].index(True), *rest)

        value: Any = self._template
        for depth, step in enumerate(path):
            if depth == 1 and (name := resolve(str(step), self._parameter_keys)):
                return in_matrix(name, path[2:])
            if isinstance(value, Mapping):
                value = value.get(resolve(str(step), value))
            elif isinstance(value, list) and isinstance(step, int):
                value = value[step]
            for name, inner in variables(value):
                if not inner:
                    return in_matrix(resolve(name, point) or name, path[depth + 1 :])
        return path


def _combinations(axes: Json, names: Sequence[str]) -> Iterator[Json]:
    """Each choice of one value for each of these axes. The last varies fastest."""
    return (dict(zip(names, row, strict=True)) for row in itertools.product(*map(axes.__getitem__, names)))
