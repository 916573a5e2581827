"""All that is said of a run's results. Each part is worked out when it is first drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bench.catalog.variations import left_untried
from bench.records import STATUSES, Manifest, Result
from bench.report.views.density import DensitySweep, density_sweeps_of
from bench.report.views.models import ModelView, models_of
from bench.report.views.payback import Conversions, Payback, paybacks_of
from bench.report.views.ranks import Standing, rows_of
from bench.report.views.sweeps import Sweep, sweeps_of
from bench.report.views.tables import BackendTable, tables_of
from bench.report.views.tuning import Tuning, tunings_of, with_best_only


@dataclass(frozen=True)
class RunSummary:
    """All that is kept of a run once its page is written."""

    manifest: Manifest
    finished: bool
    pending: int
    counts: dict[str, int]  # by state, so that an expected failure counts apart
    failures: int
    verdicts: dict[str, int]

    @property
    def has_known_faults(self) -> bool:
        return any(state not in STATUSES for state in self.counts)


class RunView:
    def __init__(self, results: Sequence[Result]) -> None:
        self.results, self.whole_rows = results, rows_of(results)
        self.rows = list(map(with_best_only, self.whole_rows))  # as they are charted and summed

    @cached_property
    def standings(self) -> dict[str, Standing]:
        """By the case's id."""
        return {each.case.id: each for row in self.whole_rows for each in row.standings}

    @cached_property
    def charted(self) -> list[Result]:
        return [each.result for row in self.rows for each in row.standings]

    @cached_property
    def tunings(self) -> list[Tuning]:
        return [tuning for row in self.whole_rows for tuning in tunings_of(row)]

    @property
    def listed(self) -> list[Standing]:
        """All but the configurations that a tuning's sentences speak for."""
        untuned = [self.standings[result.case.id] for result in self.results if not result.case.config]
        return [*untuned, *(each for tuning in self.tunings for each in tuning.examples)]

    def untried(self, option: str) -> str | None:
        """What `ok` leaves out, if some of the user's code is `ok` without its variations."""
        is_plain = any(r.status == "ok" and r.case.code.call and not r.case.thorough for r in self.results)
        return left_untried(option) if is_plain else None

    @cached_property
    def tables(self) -> list[BackendTable]:
        return tables_of(self.rows)

    @cached_property
    def models(self) -> list[ModelView]:
        return models_of(self.rows, self._conversions)

    @cached_property
    def paybacks(self) -> list[Payback]:
        return paybacks_of(self.rows, self._conversions)

    @cached_property
    def sweeps(self) -> list[Sweep]:
        return sweeps_of(self.rows)

    @cached_property
    def density_sweeps(self) -> list[DensitySweep]:
        return density_sweeps_of(self.rows)

    def summary(self) -> list[tuple[str, list[str]]]:
        """The title and the sentences of each model, and of each other suite that has rivals."""
        models = [model for model in self.models if model.layers]
        modelled = {model.case.suite for model in models}
        others = [(table.suite, table.sentences()) for table in self.tables if table.suite not in modelled]
        return [
            *((model.title, model.sentences()) for model in models),
            *(each for each in others if each[1]),
        ]

    @cached_property
    def _conversions(self) -> Conversions:
        return Conversions(self.results)
