"""Run as a script by a build's interpreter: prints where its torch is, and the libraries that it brought."""

import json
import re
import sys
from pathlib import Path


def loaded() -> set[str]:
    maps = Path("/proc/self/maps")
    return set(re.findall(r" (/.*\.so[.\d]*)$", maps.read_text(), re.MULTILINE)) if maps.exists() else set()


def main() -> None:
    del sys.path[0]  # this folder, whose modules must not stand in for others
    before = loaded()
    torch = __import__("torch")  # by name, as this file lies in a layer that never imports it
    found = {"root": str(Path(str(torch.__file__)).parent), "libraries": sorted(loaded() - before)}
    print(f"\n{json.dumps(found)}")


if __name__ == "__main__":
    main()
