"""Run as a script by a side's interpreter: prints what it has installed, and where. It imports no torch."""

import importlib.util
import json
import os
import site
import sys
import sysconfig
from pathlib import Path


def main() -> None:
    del sys.path[0]  # this folder, whose modules must not stand in for others
    sites = [*[site.getusersitepackages()] * bool(site.ENABLE_USER_SITE), *site.getsitepackages()]
    packages = sorted(package for folder in sys.path for package in Path(folder).glob("*.dist-info"))
    local = {each: url.read_text() for each in packages if (url := each / "direct_url.json").exists()}
    torch = importlib.util.find_spec("torch")
    scheme = "venv" if sys.version_info >= (3, 11) else "nt" if os.name == "nt" else "posix_prefix"
    in_a_new_one = sysconfig.get_paths(scheme, {"base": ".", "platbase": "."})
    facts = {
        "python": sys.version,
        "torch": torch and torch.origin and str(Path(torch.origin).parent),
        "sites": sites,
        # The project's own version may change with each commit.
        "packages": [each.name for each in packages if each not in local],
        "local": list(local.values()),
        "site": in_a_new_one["purelib"],
        "scripts": in_a_new_one["scripts"],
    }
    print(f"\n{json.dumps(facts)}")


if __name__ == "__main__":
    main()
