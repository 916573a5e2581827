"""The addresses of pages and commits. No file name is made from a user's text."""

import re
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from bench.errors import BenchError
from bench.history.accepted_changes import same_commit
from bench.history.timeline import DEFAULT_SERIES
from bench.records import Manifest
from bench.serialisation import digest

USUAL_RUN_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{1,32}", re.ASCII)  # a safe file name on every system
TORCH_REPO = "https://github.com/pytorch/pytorch"


def page_name(run_id: str) -> str:
    return f"runs/{run_id if USUAL_RUN_ID.fullmatch(run_id) else digest(run_id)}.html"


def series_page(page: str, series: str) -> str:
    """The name of a page that each series has for itself."""
    return f"{page}{'' if series == DEFAULT_SERIES else '-' + digest(series, 12)}.html"


def address(page: str, **state: object) -> str:
    """The address of a page that keeps its state after the #."""
    given = {key: value for key, value in state.items() if value not in (None, "")}
    return f"{page}.html#{urlencode(given)}"


@dataclass(frozen=True)
class CommitLinks:
    """Links to commits in the --repo repository, or else in PyTorch's if the commit is the torch build's."""

    repo: str | None

    def __post_init__(self) -> None:
        if self.repo is not None and not re.fullmatch(r"https?://[^\s?#@]+", self.repo):
            raise BenchError(
                "--repo is a web address with no password, such as https://github.com/you/project"
            )

    def of(self, manifest: Manifest) -> str | None:
        found = self._find(manifest)
        return f"{found[0]}/commit/{found[1]}" if found else None

    def between(self, old: Manifest, new: Manifest) -> str | None:
        first, last = self._find(old), self._find(new)
        if first and last and first[0] == last[0] and first != last:
            return f"{first[0]}/compare/{first[1]}...{last[1]}"
        return None

    def _find(self, manifest: Manifest) -> tuple[str, str] | None:
        commit, built = manifest.commit, manifest.build.commit
        if commit and self.repo:
            return self.repo.rstrip("/").removesuffix(".git"), quote(commit, safe="")
        if re.fullmatch("[0-9a-f]{7,64}", built) and (not commit or same_commit(commit, built)):
            return TORCH_REPO, built
        return None
