"""Takes the user's own calls of torch's `load` and `load_inline` through the cache of builds.

torch gives all builds of one name the same folder, so that processes would load each other's libraries.
"""

import inspect
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import wraps
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from bench.serialisation import Json, digest
from bench.worker.kernels.build_cache import BuildCache, Recipe, copy_whole, gpu_toolchain, replaced
from bench.worker.kernels.loaded_files import note_build

_MODULE = "torch.utils.cpp_extension"
_GPU_SUFFIXES = ".cu", ".cuh", ".hip"


class UsersBuilds:
    """There is one in a process. It replaces three of cpp_extension's functions, which call one another."""

    _cache: BuildCache
    _torch: Any  # the module

    def __init__(self) -> None:
        self._is_on = self._is_installed = False
        self._one_at_a_time = threading.RLock()  # a build changes the module's globals
        self._default_folders: set[str] = set()
        self._loaded: dict[str, dict[str, Any]] = {}  # by name, then by the key of the recipe

    def take_through(self, cache: BuildCache) -> None:
        self._cache, self._is_on = cache, True
        if not self._is_installed:
            self._is_installed = True
            if module := sys.modules.get(_MODULE):
                self._intercept(module)
            else:  # it is slow to import, and most code has no use for it
                sys.meta_path.insert(0, self)

    @contextmanager
    def taken_through(self, cache: BuildCache) -> Iterator[None]:
        """For the user's own process. Afterwards torch builds as usual, but loads nothing a second time."""
        with replaced(self, "_is_on", True):
            self.take_through(cache)
            yield

    def left_to_torch(self) -> AbstractContextManager[None]:
        return replaced(self, "_is_on", False)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name != _MODULE or not (spec := PathFinder.find_spec(name, path)):
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_intercept(module: ModuleType) -> None:
            execute(module)
            self._intercept(module)

        loader.exec_module = execute_and_intercept
        return spec

    def _intercept(self, module: ModuleType) -> None:
        self._torch = module
        _wrap(module, "load_inline", self._load_inline)
        _wrap(module, "_get_build_directory", self._default_folder)
        _wrap(module, "_jit_compile", self._build_and_load)

    def _takes(self, name: str) -> bool:
        """Not what torch has loaded by itself, since a second copy would register its ops again."""
        known = self._torch.JIT_EXTENSION_VERSIONER.get_version(name) is not None
        return self._is_on and (name in self._loaded or not known)

    def _holding(self, folder: object) -> AbstractContextManager[None]:
        """Processes take turns in a folder that the user names."""
        if not folder or str(folder) in self._default_folders:
            return nullcontext()
        return self._cache.locked(digest(os.path.realpath(str(folder))))

    def _load_inline(self, original: Callable[..., Any], given: Json) -> Any:
        """It writes its sources before it builds them."""
        with self._one_at_a_time, self._holding(self._takes(given["name"]) and given["build_directory"]):
            return original(**given)

    def _default_folder(self, original: Callable[..., Any], given: Json) -> str:
        if self._takes(given["name"]):
            folder = str(self._cache.scratch / f"builds-{os.getpid()}" / given["name"])
            Path(folder).mkdir(parents=True, exist_ok=True)
        else:
            folder = original(**given)
        self._default_folders.add(folder)
        return folder

    def _build_and_load(self, original: Callable[..., Any], given: Json) -> Any:
        with self._one_at_a_time:
            name, folder = given["name"], given["build_directory"]
            if not self._takes(name) and name not in self._loaded:
                return original(**given)
            with self._holding(folder):
                recipe = self._recipe(given)
                if (key := self._cache.key(recipe)) in (earlier := self._loaded.get(name, {})):
                    return earlier[key]
                if not self._is_on:
                    return original(**given | {"name": f"{name}_later"})
                # As in torch: a process cannot hold two modules of one name.
                recipe = replace(recipe, name=f"{name}_v{len(earlier)}" if earlier else name)
                assert recipe.folder
                recipe.folder.mkdir(parents=True, exist_ok=True)
                library = self._cache.library(recipe, lambda _: original(**given | {"name": recipe.name}))
                loaded = self._load(recipe.name, self._placed(library, folder), given)
                self._loaded[name] = earlier | {key: loaded}
                return loaded

    def _recipe(self, given: Json) -> Recipe:
        rest = {name: value for name, value in given.items() if name not in ("name", "verbose")}
        folder, sources = rest.pop("build_directory"), list(map(os.path.abspath, rest.pop("sources")))
        flags = [f"-I{Path(each).resolve()}" for each in rest.pop("extra_include_paths") or ()]
        for name in [name for name in rest if name.endswith("cflags")]:
            flags += [name, *map(str, rest.pop(name) or ())]
        if str(folder) not in self._default_folders:  # relative paths start there, and headers may lie there
            flags.append(f"-I{Path(folder).resolve()}")
        if given["with_cuda"] or any(path.endswith(_GPU_SUFFIXES) for path in sources):
            rest["gpus"] = gpu_toolchain()
        return Recipe(given["name"], sources, flags, repr(rest), Path(os.path.abspath(folder)))  # noqa: PTH100

    def _placed(self, library: Path, folder: str) -> Path:
        """The path to load it from. The user's code may look for it in the build's folder too."""
        beside = Path(folder, library.name).absolute()
        if str(folder) in self._default_folders:
            with suppress(OSError):  # on Windows, a link takes a privilege
                beside.unlink(missing_ok=True)
                beside.symlink_to(library)
            return library
        copy_whole(library, beside)
        note_build(beside, ())
        return beside

    def _load(self, name: str, library: Path, given: Json) -> Any:
        if given["is_standalone"]:
            return str(library)
        return self._torch._import_module_from_library(name, str(library.parent), given["is_python_module"])


def _wrap(module: ModuleType, name: str, handler: Callable[[Callable[..., Any], Json], Any]) -> None:
    """The handler gets the arguments by name, since their order differs between versions of torch."""
    original = getattr(module, name)
    signature = inspect.signature(original)

    @wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        (bound := signature.bind(*args, **kwargs)).apply_defaults()
        return handler(original, dict(bound.arguments))

    setattr(module, name, wrapper)


USERS_BUILDS = UsersBuilds()
