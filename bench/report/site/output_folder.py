"""The output folder, in which a report replaces and removes only what a report wrote.

Each file starts with a comment that holds its own path. So no list of files is needed, and a page that
someone has copied to another name is left alone. A single file has another comment than the site's files,
so that a site never takes it for one of its own.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

from psutil import pid_exists

from bench.errors import BenchError
from bench.store.run_files import drafts_in, whole_file, writing

SITE_WRITER = "bench report"
SINGLE_WRITER = "bench report, as a single file"  # an HTML comment may not hold two hyphens


class OutputFolder:
    def __init__(self, root: Path, names: Iterable[str], single: bool = False) -> None:
        """Refuses, before anything is written, if one of these names is somebody else's file."""
        self._root = root
        self._writer = SINGLE_WRITER if single else SITE_WRITER
        self._written: set[str] = set()
        names = list(names)
        with writing(self._root):
            for name in names:
                path = root / name
                if (path.exists() or path.is_symlink()) and not self._is_ours(name):
                    remedy = "move it, or choose another --out"
                    how = "" if single else " as part of a site"
                    raise BenchError(f"{path} was not written by `bench report`{how}; {remedy}")
            self._remove_drafts(names)

    def write(self, name: str, text: str) -> Path:
        path = self._root / name
        with writing(self._root):
            path.parent.mkdir(parents=True, exist_ok=True)
            with whole_file(path) as file:
                # A path in a command need not be UTF-8.
                file.write((_marker_comment(name, self._writer) + text).encode(errors="replace"))
        self._written.add(name)
        return path

    def remove_stale(self, patterns: Iterable[str]) -> None:
        """Removes the files that an earlier report wrote and this one has not."""
        with writing(self._root):
            for path in [path for pattern in patterns for path in self._root.glob(pattern)]:
                name = path.relative_to(self._root).as_posix()
                if name not in self._written and self._is_ours(name):
                    path.unlink()

    def _remove_drafts(self, names: Sequence[str]) -> None:
        """Removes the unfinished files of reports that were killed."""
        for folder in {(self._root / name).parent for name in names}:
            for draft, path, process in drafts_in(folder):
                name = path.relative_to(self._root).as_posix()
                if not pid_exists(process) and (name in names or self._is_ours(name, draft)):
                    draft.unlink(missing_ok=True)

    def _is_ours(self, name: str, path: Path | None = None) -> bool:
        """Whether the file of this name, or else the one at `path`, starts with the name's comment."""
        path = path or self._root / name
        if path.is_symlink() or not path.is_file():
            return False
        writers = {self._writer, SITE_WRITER}  # an earlier version gave a single file the site's comment
        # Without the newline, which git may have changed in a site that is published from a branch.
        markers = tuple(_marker_comment(name, writer).rstrip().encode() for writer in writers)
        try:
            with path.open("rb") as file:
                return file.read(max(map(len, markers))).startswith(markers)
        except PermissionError:
            return False


def _marker_comment(name: str, writer: str) -> str:
    # The user chooses a single file's name, and quoting keeps it from ending the comment.
    words = f"{quote(os.fsencode(name))}, written by {writer}, which will replace it"
    return f"/* {words} */\n" if name.endswith((".css", ".js")) else f"<!-- {words} -->\n"
