"""Makes a side import its own copy of a repository, however the working tree is installed.

A side's build runs it too, outside `bench`, so it imports nothing from there.
"""

import json
import os
import site
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib.machinery import BuiltinImporter, FrozenImporter, ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from pathlib import Path
from typing import Any

VARIABLE = "BENCH_PROJECT"  # names the file that describes the copy


class OwnProject:
    """`tree` is the side's copy of the working tree at `top`, or is that tree itself.

    `site` has what the side's build installed, and `roots` are where a flat or src layout has its packages.
    """

    def __init__(self, top: str, tree: str, site: str, roots: Sequence[str], is_built: bool) -> None:
        self._top, self._tree, self._site, self._roots = Path(top), Path(tree), Path(site), roots
        self._folders: list[str] = []  # of sys.path that are the side's own
        self._is_built = is_built  # if so, the compiled parts that the user installed may be stale
        self._hooked: set[str] = set()  # the packages that the user's own hook finds in this very tree

    def take_over_imports(self) -> None:
        hooks = [each for each in sys.meta_path if each not in (BuiltinImporter, FrozenImporter, PathFinder)]
        for hook in hooks:
            with suppress(AttributeError):  # the record of loaded files shows what such a hook lets through
                setattr(hook, "find_spec", partial(self._redirected, hook.find_spec))  # noqa: B010
        moved = {
            entry: str(own) for entry in sys.path if Path(entry).is_absolute() and (own := self._own(entry))
        }
        others = [entry for entry in sys.path if entry not in moved]
        self._folders = list(dict.fromkeys([*self._add_installed(), *moved.values(), *self._roots]))
        standard = [e for e in others if e.startswith(sys.base_prefix) and not _is_site(Path(e))]
        sys.path[:] = dict.fromkeys([*standard, *self._folders, *others])

    def enter_folder(self) -> None:
        """For code that opens a source or a library by a relative path."""
        if own := self._own(Path.cwd()):
            os.chdir(own if own.is_dir() else self._tree)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """An installed package comes before its sources, which lack its compiled parts."""
        return None if path else _located(PathFinder.find_spec(name, [str(self._site)]))

    def _add_installed(self) -> list[str]:
        """Puts the import hooks of the side's own installs first, and gives their folders."""
        if str(self._site) in sys.path:  # in the build, whose interpreter has added them
            return [str(self._site)]
        hooks, folders = list(sys.meta_path), list(sys.path)
        for module in self._site.glob("*.py"):  # the working tree's hook has the same name
            sys.modules.pop(module.stem, None)
        sys.path.insert(0, str(self._site))
        site.addsitedir(str(self._site))
        own: list[Any] = [each for each in sys.meta_path if each not in hooks]
        sys.meta_path[:] = [*own, self, *hooks]
        return [entry for entry in sys.path if entry not in folders]

    def _redirected(self, find: Callable[..., Any], name: str, path: Any = None, target: Any = None) -> Any:
        """What a hook of the user's environment finds, as far as this side may have it."""
        spec, package = find(name, path, target), name.partition(".")[0]
        if not _located(spec) or Path(spec.origin).is_relative_to(self._site):
            return spec
        if (own := self._own(spec.origin)) == Path(spec.origin).resolve():
            self._hooked.add(name)
            return spec
        if own:
            return spec_from_file_location(name, own) if own.is_file() else None
        # scikit-build-core keeps compiled parts in site-packages, and a hook may serve another checkout.
        loaded = getattr(sys.modules.get(package), "__file__", None)
        has_own = (loaded and self._own(loaded)) or _located(PathFinder.find_spec(package, self._folders))
        return None if has_own and (self._is_built or package not in self._hooked) else spec

    def _own(self, given: str | Path) -> Path | None:
        """The side's path for one in the repository. None for any other, and for an environment's."""
        path = Path(given).resolve()
        folder = next((each for each in (self._tree, self._top) if path.is_relative_to(each)), None)
        if folder is None or _is_site(inside := path.relative_to(folder)):
            return None
        prefixes = (Path(each).resolve() for each in (sys.prefix, sys.base_prefix))
        if any(folder in prefix.parents and path.is_relative_to(prefix) for prefix in prefixes):
            return None
        return self._tree / inside


def _is_site(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def _located(spec: ModuleSpec | None) -> ModuleSpec | None:
    """Any folder passes for a namespace package, so only a module with a file counts."""
    return spec if spec and spec.has_location else None


def install() -> OwnProject | None:
    if not (description := os.environ.get(VARIABLE)):
        return None
    project = OwnProject(**json.loads(Path(description).read_bytes()))
    project.take_over_imports()
    return project
