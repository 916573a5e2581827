"""What differs between two sides, in sentences, and the digest by which history tells two bases apart."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bench.commands.comparing.pairing import Pair, Pairing
from bench.commands.measuring.loaded_code import Record, differing, path_of
from bench.environment import is_harmless, set_differently
from bench.records import Build, Code, Result
from bench.serialisation import digest, file_digest

MAX_FILES = 8  # in one sentence
MAX_WORDS = 12  # of a configuration's compiler flags and settings, in one sentence
# The whole folder counts, and not what its cases load, so that a choice of cases does not make another base.
CODE_SUFFIXES = {".py", ".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hpp", ".mm", ".metal"}
CODE_SUFFIXES |= {".so", ".dylib", ".dll", ".pyd"}


def between_builds(base: Build, head: Build) -> Iterator[str]:
    if base.torch != head.torch:
        yield _base_and_head("torch", base.torch, head.torch)
    elif base.commit != head.commit:
        yield _base_and_head("torch's commit", base.commit[:12], head.commit[:12])
    elif base.fingerprint != head.fingerprint:
        yield "torch has the same version and commit on both sides, but the binaries that it loads differ."
    if base.python != head.python:
        yield _base_and_head("Python", base.python, head.python)
    if base.capability != head.capability:
        yield _base_and_head("The instruction set in use", base.capability, head.capability)
    before, after = _configuration(base.config), _configuration(head.config)
    for topic in dict.fromkeys([*before, *after]):
        if before.get(topic) != after.get(topic):
            yield _changed(topic, before.get(topic, "").split(), after.get(topic, "").split())


def between_variables(base: Mapping[str, str], head: Mapping[str, str]) -> Iterator[str]:
    for name in sorted({*base, *head}):
        if base.get(name) == head.get(name):
            continue
        if not all(is_harmless(name, side[name]) for side in (base, head) if name in side):
            yield set_differently(name)
        else:
            yield _base_and_head(
                name, *(repr(side[name]) if name in side else "unset" for side in (base, head))
            )


def between_kernels(paired: Pairing, results: Sequence[Result]) -> Iterator[str]:
    """Goes by the files that each side loaded. Before there are results, only the named files are known."""
    copy = paired.builds[-1].project
    moved = {h.id: (b.code, h.code) for b, h in paired.pairs if copy or h.code.judged_by}
    records = [(r.case.id, r.verdict.base_loaded, r.evidence.loaded) for r in results if r.verdict]
    edited = edited_files(moved.values(), (record[1:] for record in records))
    if copy:  # whose files are named as in the project
        top, built = (re.escape(each.as_posix()) for each in (copy.top, copy.description.parent))
        edited = re.sub(f"{built}/env/[^,]*?-packages/|{top}/", "", edited)
    if moved and edited:
        yield f"Each side has its own copy of the kernels, and they differ in {edited}."
    elif moved:
        yield "Each side has its own copy of the kernels, and no file that they load differs."
    elif edited:
        yield f"The files that the sides load differ in {edited}."
    if names := _listed({h.name for b, h in paired.pairs if copy and _named(b.code) != _named(h.code)}):
        yield f"The two suites name other functions, sources or flags for {names}, and each side has its own."
    if copy and not copy.command and any(result.status == "error" for result in results):
        yield "Neither side was built. If the project needs that, name the command with --build."
    shared = {
        path
        for case_id, *sides in records
        if case_id in moved
        for path in set.intersection(
            *(
                {str(path_of(file, code.root)) for file in record if file.is_users}
                for record, code in zip(sides, moved[case_id], strict=True)
            )
        )
    }
    if shared:
        yield f"Both sides load the same {_listed(shared)}, so no change there can show."


def _named(code: Code) -> Code:
    return replace(code, root="", files={}, panel=(), reference_kwargs=None)


def edited_files(codes: Iterable[tuple[Code, Code]], records: Iterable[tuple[Record, Record]]) -> str:
    """The files that differ, of those that the suite names and those that both sides' processes loaded."""
    names = {name for base, head in codes for name, now in head.files.items() if base.files.get(name) != now}
    return _listed(names.union(*(differing(base, head) for base, head in records if base)))


def _listed(files: Collection[str]) -> str:
    first = sorted(files, key=lambda name: (name.endswith("__init__.py"), name))[:MAX_FILES]
    return ", ".join(first) + (f" and {len(files) - MAX_FILES:,} more" if len(files) > MAX_FILES else "")


def between_extensions(base: Collection[str], head: Collection[str]) -> Iterator[str]:
    if base and head and set(base) != set(head):
        yield _changed("What the suite imports", sorted(base), sorted(head))


def _configuration(text: str) -> dict[str, str]:
    """The libraries' versions and the build settings, from `torch.__config__.show()`."""
    versions = re.findall(r"^\s*- (GCC|clang|MSVC|OpenMP|CUDA Runtime|CuDNN) (\S+)", text, re.MULTILINE)
    versions += [("oneDNN", found) for found in re.findall(r"MKL-DNN (v\S+)", text)]
    versions += [("MKL", found) for found in re.findall(r"Math Kernel Library Version (\S+)", text)]
    settings = re.findall(r"(\w+)=(.*?),(?= \w+=|\s*$)", text.partition("Build settings:")[2])
    said_already = ("TORCH_VERSION", "COMMIT_SHA")
    switches = {"1": "ON", "0": "OFF"}  # CMake takes either
    return {
        name: switches.get(value, value) for name, value in (*versions, *settings) if name not in said_already
    }


def _changed(topic: str, base: Sequence[str], head: Sequence[str]) -> str:
    if max(len(base), len(head)) <= 1:
        return _base_and_head(topic, *("".join(side) or "unset" for side in (base, head)))
    changes = []
    for verb, own, other in (("adds", head, base), ("drops", base, head)):
        if words := [word for word in dict.fromkeys(own) if word not in other]:
            changes.append(f"{verb} {' '.join(words[:MAX_WORDS])}{' and more' * (len(words) > MAX_WORDS)}")
    return f"{topic}: head {', and '.join(changes) or 'has the same items in another order'}."


def _base_and_head(topic: str, base: str, head: str) -> str:
    return f"{topic} is {base} in base and {head} in head."


def base_contents(pairs: Sequence[Pair]) -> str | None:
    """None if both sides load their kernels from one folder."""
    roots = {(Path(base.code.root), Path(head.code.root)) for base, head in pairs if head.code.judged_by}
    files = {each for base, head in roots for each in _code_files(base, head)}
    return digest(sorted(files), 8) if roots else None


def with_outside_files(contents: str | None, results: Sequence[Result]) -> str | None:
    """Adds the files that the base alone loaded from elsewhere, such as its build of an extension."""
    files = {
        (Path(file.path).name, file.digest)
        for result in results
        if result.verdict
        for file in set(result.verdict.base_loaded) - set(result.evidence.loaded)
        if file.is_users and Path(file.path).is_absolute()
    }
    return digest([contents, sorted(files)], 8) if contents and files else contents


def _code_files(root: Path, head: Path) -> Iterator[tuple[str, str]]:
    """Leaves out hidden folders, virtual environments, and the head's folder if it lies inside."""
    for folder, inner, names in os.walk(root):
        inner[:] = [
            name
            for name in inner
            if not (name.startswith(".") or Path(folder, name) == head)
            and not any(Path(folder, name).glob("pyvenv.cfg"))
        ]
        for path in (Path(folder, name) for name in names):
            with suppress(OSError):  # a file that cannot be read cannot be loaded either
                if path.suffix in CODE_SUFFIXES and path.is_file():
                    yield path.relative_to(root).as_posix(), file_digest(path)
