"""Comparing with a commit: its checkout, its kept build, what each side imports, and the commands."""

import json
import os
import shlex
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

from bench.errors import BenchError
from bench.runner.builds import checkouts
from bench.runner.builds.checkouts import open_checkouts
from bench.runner.builds.git import Repository
from bench.runner.builds.sides import BASE, HEAD, BuildChoice, launch_side
from tests.compare.repositories import commit, contents, environment, git, write

# As setuptools and scikit-build-core install theirs: last or first, and with a file for each module.
HOOK = """
import sys
from importlib.util import spec_from_file_location
class Finder:
    def find_spec(self, name, path=None, target=None):
        return spec_from_file_location(name, FILES[name]) if name in FILES else None
FILES = %r
sys.meta_path.insert(%d, Finder())
"""


@pytest.fixture(autouse=True)
def own_checkouts(monkeypatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkouts")
    monkeypatch.setattr(checkouts, "cache_folder", lambda: folder)


def side_of(top, ref="main", build=None, python=None, env=None, said=None):
    """With no ref, it is the working tree."""
    repository = Repository.around(top)
    with open_checkouts(repository, build, [top], ([] if said is None else said).append) as opened:
        found = ref and repository.merge_base(ref)
        return opened.side(BASE if ref else HEAD, BuildChoice(python, env or {}), found)


def printed_by(side, code):
    """In an interpreter that has started as a worker's does."""
    launch = launch_side(BASE, side)
    start = f"import runpy; runpy.run_path({str(checkouts._OWN_PROJECT)!r})['install']().enter_folder()\n"
    command = [launch.python, "-P", "-c", start + code]
    done = subprocess.run(
        command, cwd=side.project.top, env=os.environ | launch.env, capture_output=True, text=True
    )
    return done.stdout.strip() or done.stderr


def install_hook(packages, files, position):
    hook = HOOK % ({name: str(path) for name, path in files.items()}, position)
    write(packages, {"_mine_editable.py": hook, "mine.pth": "import _mine_editable\n"})


@pytest.mark.parametrize(
    ("layout", "install"),
    [
        *((layout, install) for layout in (".", "src") for install in ("none", "copy", "another checkout")),
        *(("python/lib", install) for install in ("pth", "PYTHONPATH", "last hook", "first hook")),
    ],
)
def test_each_side_imports_its_own_copy_however_the_project_is_installed(tmp_path, layout, install):
    def files(side, folder=layout):
        return {f"{folder}/mine/{name}.py": f"SIDE = {side!r}" for name in ("__init__", "ops")}

    top, env = tmp_path / "repo", {}
    commit(top, files("base") | {"op.cu": "base"})
    write(top, files("head") | {"op.cu": "head", f"{layout}/mine/added.py": ""})
    python, packages = environment(top / ".venv")
    write(packages, {"dependency.py": ""})
    source = top / layout
    if install == "another checkout":
        write(source := tmp_path / "other", files("other", "."))
    if install == "copy":
        write(packages, files("installed", "."))
    elif install == "pth":
        write(packages, {"mine.pth": str(source)})
    elif install == "PYTHONPATH":
        env = {"PYTHONPATH": str(source)}
    elif install != "none":
        modules = {f"mine.{path.stem}".removesuffix(".__init__"): path for path in source.glob("mine/*.py")}
        install_hook(packages, modules, 99 * (install == "last hook"))
    code = "import mine.ops, dependency, importlib.util as u\n"
    code += "print(mine.SIDE, mine.ops.SIDE, open('op.cu').read(), bool(u.find_spec('mine.added')))"
    assert printed_by(side_of(top, "main", None, python, env), code) == "base base base False"
    assert printed_by(side_of(top, None, None, python, env), code) == "head head head True"


def test_what_a_build_installs_is_its_sides_alone_and_comes_before_the_users_compiled_parts(tmp_path):
    """The build generates a module from its own package, and installs it with a hook."""
    script = f"""
import pathlib, sysconfig, mine
site = pathlib.Path(sysconfig.get_path("purelib"))
(site / "compiled.txt").write_text(f"SIDE = {{mine.SIDE!r}}")
(site / "mine").mkdir()
(site / "compiled.txt").rename(site / "mine/_C.py")
files = {{"mine": mine.__file__, "mine._C": str(site / "mine/_C.py")}}
(site / "_mine_editable.py").write_text({HOOK!r} % (files, 0))
(site / "mine.pth").write_text("import _mine_editable")
"""
    top = tmp_path / "repo"
    commit(top, {"src/mine/__init__.py": "SIDE = 'base'", "install.py": script})
    write(top, {"src/mine/__init__.py": "SIDE = 'head'"})
    python, packages = environment(tmp_path / "env")
    write(packages, {"mine/_C.py": "SIDE = 'user'"})
    install_hook(packages, {"mine": top / "src/mine/__init__.py", "mine._C": packages / "mine/_C.py"}, 0)
    before, code = contents(packages), "import mine._C; print(mine.SIDE, mine._C.SIDE)"
    assert printed_by(side_of(top, "main", "python install.py", python), code) == "base base"
    assert printed_by(side_of(top, None, "python install.py", python), code) == "head head"
    assert printed_by(side_of(top, None, None, python), code) == "head user"
    for ref, build in (("main", None), (None, "true")):
        assert "No module named 'mine._C'" in printed_by(side_of(top, ref, build, python), code)
    assert contents(packages) == before


def test_the_base_is_the_merge_base_with_its_submodules_and_the_users_repository_is_untouched(
    tmp_path, monkeypatch
):
    main, library, top = tmp_path / "main", tmp_path / "library", tmp_path / "linked"
    old = commit(library, {"lib.h": "old"})
    commit(main, {"a.txt": "first", "docs/b.txt": ""})
    for name in ("kept", "gone"):
        git(main, "submodule", "add", library, f"third party/{name}")
    fork = commit(main, {"a.txt": "fork"})
    git(main, "tag", "--annotate", "--message", "One", "v1")
    git(main, "worktree", "add", "--detach", top)
    commit(main, {"a.txt": "later on main"})
    git(top, "submodule", "update", "--init")
    git(top, "rm", "third party/gone")
    commit(top / "third party/kept", {"lib.h": "new"})
    commit(top, {"a.txt": "branch"})
    git(top, "sparse-checkout", "set", "third party")
    write(top, {"a.txt": "dirty", "untracked.txt": ""})
    before = contents(tmp_path)
    with monkeypatch.context() as in_a_hook:
        in_a_hook.setenv("GIT_INDEX_FILE", str(main / ".git/index"))
        tree = side_of(top, "main", "git describe > version.txt").project.tree
    assert contents(tmp_path) == before
    assert (git(tree, "rev-parse", "HEAD"), git(tree / "third party/kept", "rev-parse", "HEAD")) == (
        fork,
        old,
    )
    assert git(tree, "status", "--porcelain") == "?? version.txt"
    names = "a.txt", "docs/b.txt", "third party/kept/lib.h", "third party/gone/lib.h", "version.txt"
    assert [(tree / name).read_text() for name in names] == ["fork", "", "old", "old", "v1\n"]


@pytest.mark.parametrize("options", [["--depth=1"], ["--depth=1", "--no-single-branch"], ["--single-branch"]])
def test_a_clone_that_lacks_the_base_gets_the_command_that_mends_it(tmp_path, options):
    origin, top = tmp_path / "origin", tmp_path / "my clone"
    fork = commit(origin, {"a": "1"})
    commit(origin, {"a": "2"})
    git(origin, "switch", "--create", "feature", fork)
    commit(origin, {"b": "1"})
    git(tmp_path, "clone", *options, origin.as_uri(), top)
    with pytest.raises(BenchError) as refusal:
        side_of(top)
    assert ("shallow" in str(refusal.value)) == ("--depth=1" in options)
    subprocess.run(str(refusal.value).splitlines()[-1], shell=True, check=True, capture_output=True)
    assert git(side_of(top).project.tree, "rev-parse", "HEAD") == fork


def test_a_partial_clone_fetches_the_files_of_the_base(tmp_path):
    origin, top = tmp_path / "origin", tmp_path / "clone"
    commit(origin, {"a": "1"})
    commit(origin, {"a": "2"})
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--filter=blob:none", origin.as_uri(), top)
    assert (side_of(top, "HEAD~1").project.tree / "a").read_text() == "1"


def test_a_build_is_kept_until_what_decides_it_changes(tmp_path, monkeypatch):
    top, (python, packages) = tmp_path / "repo", environment(tmp_path / "env")
    commit(top, {"a": "1"})
    write(packages, {"torch/__init__.py": "", "torch/lib/libtorch.so": "1"})

    def is_built(build="true", ref="main"):
        side_of(top, ref, build, python, said=(said := []))
        return bool(said)

    assert [is_built(), is_built(), is_built("true again"), is_built(ref=None)] == [True, False, True, True]
    monkeypatch.setenv("GITHUB_RUN_ID", "2")
    assert not is_built()
    for change in (
        lambda: monkeypatch.setenv("CXXFLAGS", "-O0"),
        lambda: write(packages, {"torch/lib/libtorch.so": "22"}),
        lambda: write(packages, {"pybind11-3.dist-info/METADATA": ""}),
        lambda: commit(top, {"a": "2"}),
    ):
        change()
        assert is_built()


def test_the_copies_that_were_used_longest_ago_are_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(checkouts, "MAX_KEPT", 2)
    tops = [tmp_path / name for name in "abc"]
    for top in tops:
        commit(top, {"a": top.name})
    trees = [side_of(top).project.tree for top in (tops[0], tops[1], tops[0], tops[2])]
    assert [tree.exists() for tree in trees] == [True, False, True, True]
    with open_checkouts(Repository(tops[0]), None, [], print):  # as another command that is using it would
        side_of(tops[1])
    assert trees[0].exists()


def test_a_failed_build_names_its_side_shows_its_log_and_is_not_kept(tmp_path, monkeypatch):
    commit(tmp_path, {"a": "1"})
    monkeypatch.setenv("MY_TOKEN", "s3cr3t-t0k3n-value")
    build = (
        f'test ! -e half && touch half && echo "ops.cpp:1: error $MY_TOKEN" >&2 && test -e {tmp_path}/mended'
    )
    for ref, side in (("main", "base: the build of commit"), (None, "head: the build of the working tree")):
        with pytest.raises(BenchError, match=rf"(?s)^{side}.*status 1.*ops.cpp:1: error \$MY_TOKEN$"):
            side_of(tmp_path, ref, build)
    (tmp_path / "mended").touch()
    side_of(tmp_path, "main", build, said=(said := []))
    assert said


def test_a_credential_that_the_build_command_sets_is_hidden(tmp_path):
    commit(tmp_path, {"a": "1"})
    with pytest.raises(BenchError, match=r"login \$INDEX_TOKEN -O3$"):
        side_of(tmp_path, "main", "INDEX_TOKEN=x7Qp2Lm9Zr4T FLAGS=-O3; echo login $INDEX_TOKEN $FLAGS; false")
    with pytest.raises(BenchError, match=r"login --api-key \$api_key --jobs four$"):
        side_of(tmp_path, "main", "echo login --api-key 'Vb3Nc8Kd1Ws6' --jobs four; false")


def test_a_build_that_installs_the_base_in_the_users_environment_is_refused(tmp_path):
    commit(tmp_path / "repo", {"a": "1"})
    python, packages = environment(tmp_path / "env")
    build = f"mkdir {packages}/mine-1.dist-info && pwd > {packages}/mine-1.dist-info/direct_url.json"
    with pytest.raises(BenchError, match="installed it into the environment"):
        side_of(tmp_path / "repo", "main", build, python)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_build_ends_with_its_command_and_is_not_kept(tmp_path, ending):
    top, pid = tmp_path / "repo", tmp_path / "pid"
    commit(top, {"a": "1"})
    build = f"echo $$ > {pid}.draft && mv {pid}.draft {pid} && exec sleep 100"
    command = [sys.executable, "-m", "bench", "compare", "smoke", "--base-ref", "main", "--build", build]
    variables = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    with subprocess.Popen(
        command,
        cwd=top,
        env=variables,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        while not pid.exists() and process.poll() is None:
            time.sleep(0.02)
        builder = psutil.Process(int(pid.read_text()))
        process.send_signal(ending)
    while builder.is_running() and builder.status() != psutil.STATUS_ZOMBIE:
        assert time.time() - builder.create_time() < 90
    assert list(tmp_path.rglob("build.log")) and not list(tmp_path.rglob("ready"))


def test_a_second_command_waits_for_the_first(tmp_path):
    commit(tmp_path, {"a": "1"})
    second = threading.Thread(target=side_of, args=[tmp_path], kwargs={"said": (said := [])})
    with open_checkouts(Repository(tmp_path), None, [], print):
        second.start()
        while second.is_alive() and not said:
            time.sleep(0.02)
        assert second.is_alive() and said[0].startswith("Waiting")
    second.join()


def suite(**calls):
    shared = {"op": "custom", "reference": "torch.neg", "args": [{"shape": [8]}]}
    return json.dumps({"benchmarks": [{"name": name, "call": call} | shared for name, call in calls.items()]})


def test_a_case_that_the_base_lacks_is_new_and_one_that_it_fails_is_fixed(bench, tmp_path):
    right, wrong = "def {}(x): return -x\n".format, "def {}(x): return x\n".format
    listed = {"mended": "k.py:mended", "listed": "k.py:listed"}
    base = {"perf/s.yaml": suite(**listed, renamed="mine.old"), "perf/k.py": wrong("mended")}
    commit(tmp_path, base | {"src/mine/__init__.py": right("old") + right("unlisted")})
    added = {"in_a_new_file": "../extra.py:f", "new_and_wrong": "mine.bad", "unlisted": "mine.unlisted"}
    head = {"perf/s.yaml": suite(**listed, **added, renamed="mine.new"), "extra.py": right("f")}
    head |= {
        "perf/k.py": right("mended") + right("listed"),
        "perf/more.yaml": suite(in_a_new_suite="../extra.py:f"),
    }
    write(tmp_path, head | {"src/mine/__init__.py": "".join(map(wrong, ("new", "bad", "unlisted")))})
    done = bench("compare", "perf/s.yaml", "perf/more.yaml", "--base-ref", "main", "--json")
    document = json.loads(done.stdout)
    assert {r["name"]: (r["verdict"], r["status"], bool(r["time_ns"])) for r in document["results"]} == {
        "mended": ("fixed", "ok", False),
        "listed": ("new", "ok", True),
        "in_a_new_file": ("new", "ok", True),
        "in_a_new_suite": ("new", "ok", True),
        "new_and_wrong": ("new", "wrong", False),
        "unlisted": ("broken", "wrong", False),
        "renamed": ("broken", "wrong", False),
    }
    assert done.returncode == 1
    assert git(tmp_path, "rev-parse", "--short=10", "main") in document["differences"][0]
    assert "other functions, sources or flags for renamed," in document["differences"][2]
    assert bench("show").stdout.count("\nnew ") == 4


def test_the_bases_kernel_judges_the_heads_though_the_suite_names_other_code(bench, tmp_path):
    def project(factor, name, blocks):
        common = {"op": "custom", "args": [{"shape": [8]}]}
        renamed = {"name": "renamed", "call": f"k.py:{name}"}
        tuned = {"name": "tuned", "call": "k.py:tuned", "tune": {"block": blocks}}
        kernels = f"def {name}(x): return x * {factor}\ndef tuned(x, block): return x * {factor}\n"
        return {"s.yaml": json.dumps({"benchmarks": [common | renamed, common | tuned]}), "k.py": kernels}

    commit(tmp_path, project(2, "old", [1, 2]))
    write(tmp_path, project(3, "new", [2, 4]))
    document = json.loads(bench("compare", "s.yaml", "--base-ref", "main", "--json").stdout)
    assert [each["verdict"] for each in document["results"]] == ["broken"] * 3


def test_a_base_that_reaches_the_working_trees_code_is_refused(bench, tmp_path):
    top = tmp_path / "repo"
    kernel = f"import sys; sys.path.insert(0, {str(top / 'lib')!r})\nfrom mine import f"
    commit(top, {"k.py": kernel, "lib/mine.py": "def f(x): return -x"})
    write(top, {"lib/mine.py": "def f(x): return x"})
    write(top, {"s.yaml": suite(b="k.f")})
    done = bench("compare", "repo/s.yaml", "--base-ref", "main")
    assert done.returncode == 2 and f"the base loads {top}/lib/mine.py, which is the head's" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="it needs the memory map")
def test_a_base_that_falls_back_on_python_for_want_of_a_build_is_refused(bench, tmp_path):
    kernel = "import ctypes, glob\nfast = [*map(ctypes.CDLL, glob.glob('./*.so'))]\n"
    kernel += "def f(x): return x * fast[0].sign() if fast else -x"
    commit(tmp_path, {"s.yaml": suite(b="k.py:f"), "k.py": kernel, "k.c": "int sign() { return -1; }"})
    write(tmp_path, {"k.c": "int sign() { return 1; }"})
    subprocess.run(shlex.split(build := "cc -shared -fPIC k.c -o k.so"), cwd=tmp_path, check=True)
    refused = bench("compare", "s.yaml", "--base-ref", "main")
    assert refused.returncode == 2 and "the base has no build of it" in refused.stderr
    assert "1 broken" in bench("compare", "s.yaml", "--base-ref", "main", "--build", build).stdout


def test_a_base_that_lacks_a_generated_module_is_refused_and_not_called_fixed(bench, tmp_path):
    files = {"s.yaml": suite(b="k.f"), "k.py": "import _version\ndef f(x): return -x"}
    commit(tmp_path, files | {".gitignore": "_version.py"})
    write(tmp_path, {"_version.py": ""})
    done = bench("compare", "s.yaml", "--base-ref", "main")
    assert done.returncode == 2 and "_version.py, and the base has no build of it" in done.stderr


def test_bisect_finds_the_commit_and_skips_one_that_does_not_build(bench, tmp_path):
    versions = "-x", "0 - x", "(", "-x * 1", "x", "x * 1"
    files = ({"mine.py": f"def f(x): return {each}"} for each in versions)
    hashes = [commit(tmp_path, each, f"Version {number}") for number, each in enumerate(files)]
    write(tmp_path, {"s.yaml": suite(b="mine.py:f")})  # for the search, so no commit has it
    options = "--find", "broken", "--budget", 0.1, "--build", "python mine.py", "--json"
    done = json.loads(
        bench("bisect", "s.yaml", "--good-ref", hashes[0], "--bad-ref", "main~1", *options).stdout
    )
    assert done["first_bad"] == f"{hashes[4][:10]} (Version 4)"
    assert [step["answer"] for step in done["steps"]] == ["bad", "skip", "good"]
    git(tmp_path, "bisect", "start", "main", hashes[3])
    done = json.loads(bench("bisect", "s.yaml", "--good-ref", hashes[3], *options).stdout)
    assert [(step["build"], step["answer"]) for step in done["steps"]] == [("the working tree", "bad")]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("compare smoke --build make", "needs --base-ref"),
        ("compare smoke --base-ref ''", "--base-ref is empty"),
        ("compare smoke --base-ref main --base-root .", "cannot be used with --base-root"),
        ("compare smoke --base-ref main --across backend", "--across compares within one build"),
        ("explain smoke --base-ref mian", "has no commit mian"),
        ("compare smoke --base-ref=--output=x", "has no commit --output=x"),
        ("bisect smoke --good-ref main --bad-ref main", "has no commit that main lacks"),
        ("bisect smoke --good-ref main --build a --build b", "one command"),
    ],
)
def test_bad_input_is_named(bench, tmp_path, words, message):
    commit(tmp_path, {"a": "1"})
    done = bench(*shlex.split(words))
    assert done.returncode == 2 and message in done.stderr
