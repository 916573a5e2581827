"""Where a run stands in history."""

import subprocess
from datetime import datetime, timezone

from bench.errors import BenchError


def commit_date(commit: str | None, given: str | None) -> str | None:
    """The date that was given; else the commit's own, if the current folder's repository knows it."""
    text = given or (commit and _from_git(commit))
    if not text:
        return None
    try:
        date = datetime.fromisoformat(text)
    except ValueError:
        raise BenchError(
            f"a commit's date is written as 2026-03-31 or 2026-03-31T14:00Z, not {text!r}"
        ) from None
    return date.replace(tzinfo=date.tzinfo or timezone.utc).astimezone(timezone.utc).isoformat()


def _from_git(commit: str) -> str | None:
    command = ["git", "log", "-1", "--no-show-signature", "--format=%cI", "--end-of-options", commit, "--"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
