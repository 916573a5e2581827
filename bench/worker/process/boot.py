"""The worker's entry, run as a script by the measured build's interpreter.

It makes this copy of `bench` importable without putting the folder around it, which may be the
controller's site-packages, on the path.
"""

import gc
import importlib.util
import mmap
import os
import sys
from pathlib import Path


def main() -> None:
    # Kernels write to stdout, so the controller's pipes move out of their way before any is loaded.
    commands, replies = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit("the worker needs Python 3.10 or later, not " + sys.version.split()[0])

    here = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]
    spec = importlib.util.spec_from_file_location("bench", here.parents[1] / "__init__.py")
    assert spec and spec.loader
    sys.modules["bench"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["bench"])

    from bench.worker.process import own_project

    if project := own_project.install():
        project.enter_folder()

    # Reserves unusable addresses, which shifts where torch's libraries are loaded.
    if (pages := int(sys.argv[2])) and sys.platform == "linux":
        _gap = mmap.mmap(-1, pages * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE, prot=0)

    gc.disable()  # collecting finds next to nothing among imports, and takes a fifth of their time
    from bench.worker.main import serve

    serve(commands, replies, Path(sys.argv[1]))


if __name__ == "__main__":
    main()
