"""Git repositories and Python environments as an extension's maintainer has them."""

import os
import site
import subprocess
import sys
import textwrap

IDENTITY = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
SETUP = """
from setuptools import Extension, setup
extension = Extension("fastops._C", ["csrc/ops.cpp"], extra_compile_args=["-O2", "-g0"])
setup(name="fastops", version="1", packages=["fastops"], ext_modules=[extension])
"""
# Python.h takes a fraction of a second to compile, where torch/extension.h takes half a minute.
EXTENSION = """
#include <Python.h>
template <float (*f)(float), int repeats> PyObject* apply(PyObject*, PyObject* args) {
  unsigned long long from, to, count;
  if (!PyArg_ParseTuple(args, "KKK", &from, &to, &count)) return nullptr;
  for (int again = 0; again < repeats; again++)
    for (size_t i = 0; i < count; i++) ((volatile float*)to)[i] = f(((float*)from)[i]);
  Py_RETURN_NONE;
}
%s
PyMethodDef methods[] = {%s {}};
PyModuleDef module = {PyModuleDef_HEAD_INIT, "_C", nullptr, -1, methods};
PyMODINIT_FUNC PyInit__C() { return PyModule_Create(&module); }
"""
PACKAGE = """
import torch
from . import _C

def _binding(kernel):
    def call(x):
        x = x.contiguous()
        out = torch.empty_like(x)
        kernel(x.data_ptr(), out.data_ptr(), x.numel())
        return out
    return call

globals().update({name: _binding(kernel) for name, kernel in vars(_C).items() if name[0] != "_"})
"""


def extension_source(kernels):
    """`kernels` has each one's formula in x, and how many times it does its work."""
    functions = (
        f"float {name}_of(float x) {{ return {formula}; }}" for name, (formula, _) in kernels.items()
    )
    methods = (f'{{"{n}", apply<{n}_of, {repeats}>, METH_VARARGS}},' for n, (_, repeats) in kernels.items())
    return EXTENSION % ("\n".join(functions), "\n".join(methods))


def git(folder, *words):
    command = ["git", "-c", "protocol.file.allow=always", "-c", "commit.gpgSign=false", *map(str, words)]
    done = subprocess.run(command, cwd=folder, env=os.environ | IDENTITY, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return done.stdout.strip()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))


def commit(folder, files, message="Change"):
    """Gives its hash. The first makes the repository."""
    write(folder, files)
    if not (folder / ".git").exists():
        git(folder, "init", "--initial-branch=main")
    git(folder, "add", "--", *files)
    git(folder, "commit", "--message", message)
    return git(folder, "rev-parse", "HEAD")


def environment(folder):
    """A virtual environment that sees this one's packages. Gives its interpreter and its site-packages."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "outer.pth").write_text(f"import site; [*map(site.addsitedir, {site.getsitepackages()})]\n")
    for name in ("bench", "pip"):
        write(folder, {f"bin/{name}": f'#!/bin/sh\nexec "{folder}/bin/python" -P -m {name} "$@"\n'})
        (folder / "bin" / name).chmod(0o755)
    return folder / "bin" / "python", packages


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}
