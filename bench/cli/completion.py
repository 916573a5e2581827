"""Shell completion of arguments."""

from pathlib import Path


def suites(incomplete: str) -> list[str]:
    """The built-in suites, suite files and folders whose names start with `incomplete`."""
    from bench.suite.built_in_suites import built_in_names
    from bench.suite.load.loader import SUFFIXES

    folder, slash, _ = incomplete.rpartition("/")
    paths = Path(folder + slash).glob("[!.]*")
    names = [f"{folder}{slash}{p.name}" for p in sorted(paths) if p.is_dir() or p.suffix.lower() in SUFFIXES]
    return [name for name in (*built_in_names(), *names) if name.startswith(incomplete)]
