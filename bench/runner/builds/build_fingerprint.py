"""A digest of the binaries that a worker has loaded. It is the only sign of a rebuild in place."""

import contextlib
import hashlib
import re
import sys
from pathlib import Path

import platformdirs
import psutil

from bench.records import Build
from bench.runner.hardware.machine import describe_machine
from bench.serialisation import Json, digest

is_binary = re.compile(r"\.(so(\.\d+)*|dylib|dll|pyd)$").search
# Libraries that do torch's work from outside its folder, as in a conda environment.
_TORCH_DEPENDENCY = re.compile(
    r"lib(torch|c10|mkl|dnnl|[gi]?omp|openblas|cudnn|cublas|jemalloc|tcmalloc|mimalloc)"
)


def fingerprint(pid: int | None, torch_root: Path) -> str:
    """With no process, it is of all the binaries in torch's folder."""
    if pid and hasattr(psutil.Process, "memory_maps"):
        loaded = (Path(mapping.path) for mapping in psutil.Process(pid).memory_maps())
        files = [p for p in loaded if p.is_relative_to(torch_root) or _TORCH_DEPENDENCY.match(p.name)]
    else:
        files = [*torch_root.glob("_C.*"), *torch_root.glob("lib/*")]
    return digest(sorted((path.name, _content(path)) for path in files if is_binary(path.name)))


def code_places(pid: int) -> dict[str, int]:
    """For each range of addresses that holds the process's code, its file's inode. Only Linux tells."""
    if sys.platform != "linux":
        return {}
    mappings = map(bytes.split, Path(f"/proc/{pid}/maps").read_bytes().splitlines())
    return {span.decode(): int(inode) for span, access, _, _, inode, *_ in mappings if b"x" in access}


def library_cache(build: Build) -> Json:
    """The folder of compiled libraries, and the key of those that this build can load here."""
    key = digest([build.fingerprint, build.python, describe_machine().key])
    return {"libraries": str(platformdirs.user_cache_path("bench") / "extensions"), "build": key}


def _content(path: Path) -> str:
    """A file's hash, cached until the file changes, since torch's libraries take seconds to read."""
    status = path.stat()
    name = digest([str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino], 32)
    memo = platformdirs.user_cache_path("bench") / "fingerprints" / name
    with contextlib.suppress(OSError):
        if len(known := memo.read_text()) == 2 * hashlib.sha256().digest_size:
            return known
    with path.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()
    with contextlib.suppress(OSError):
        memo.parent.mkdir(parents=True, exist_ok=True)
        memo.write_text(content)
    return content
