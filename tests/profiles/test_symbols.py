"""Names from real libraries, which the system's compiler makes."""

import subprocess
import sys

import pytest

from bench.profiles.symbols import function_name, library_name, table_of

SOURCE = """
#define KEPT __attribute__((noinline, used))
template <class F> KEPT int loop(F f) { return f(1) + f(2); }
namespace at::native::AVX2 { namespace {
KEPT int add_kernel(int n) { return loop([n](int i) { return i * n; }); }
} }
template <class T> struct Box {
  KEPT T operator()(T x) const { return x; }
  KEPT bool operator<(Box) { return true; }
};
template struct Box<long>;
static KEPT int hidden(int n) { return 7 * n; }
extern "C" int exported(int n) { return hidden(n); }
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has ELF libraries")
def test_each_function_is_found_and_stripped_code_is_not_given_to_its_neighbour(tmp_path):
    def names(*flags):
        library = tmp_path / f"lib{len(flags)}.so"
        command = ["c++", "-std=c++17", "-xc++", "-", "-O1", "-shared", "-fPIC", "-o", library, *flags]
        subprocess.run(command, input=SOURCE.encode(), check=True)
        found = [table_of(library).function_at(offset) for offset in range(0, library.stat().st_size, 2)]
        return {each.start: function_name(each.symbol) for each in found if each.symbol}, {
            f.start for f in found
        }

    (whole, _), (stripped, starts) = names(), names("-s")
    exported = {"exported", "Box::operator()", "Box::operator<"}
    assert sorted(name for name in whole.values() if not name.startswith("_")) == sorted(
        [*exported, "hidden", *["at::native::add_kernel [AVX2]"] * 2]
    )
    assert set(stripped.values()) == exported
    assert next(start for start, name in whole.items() if name == "hidden") in starts
    assert table_of(tmp_path / "gone.so") is None and table_of(tmp_path) is None


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/env/torch/lib/libgomp-a34b3233.so.1", "libgomp"),
        ("/cache/fused-0123456789abcdef.so (deleted)", "fused"),
        ("/usr/lib/libpython3.12.so.1.0", "python"),
        ("/usr/bin/python3.11", "python"),
        (f"/tmp/inductor/c{'a2' * 25}x.main.so", "torch.compile"),
    ],
)
def test_a_library_has_one_name_in_every_build(path, name):
    assert library_name(path) == name
