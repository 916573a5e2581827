import mmap
import os

from bench.runner.builds.build_fingerprint import fingerprint


def test_a_rebuild_in_place_changes_the_fingerprint_and_a_copy_does_not(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def loaded(folder, content):
        library = tmp_path / folder / "libkernels.so"
        library.parent.mkdir(exist_ok=True)
        library.write_bytes(content)
        with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ):
            return fingerprint(os.getpid(), library.parent)

    first = loaded("a", b"one")
    assert loaded("b", b"one") == first
    assert loaded("a", b"other") != first
