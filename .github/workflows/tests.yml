name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        # macos-15 is Apple silicon. Wrong results from MPS have been reported on macos-26's runners.
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    env:
      PYTHONUTF8: "1" # the tests read their files as UTF-8, which is not Windows's default
    steps:
      - name: Keep line endings, which the digests of files depend on
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"

      - name: Put MSVC on the path
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          $studio = & "${env:ProgramFiles(x86)}\Microsoft Visual Studio\Installer\vswhere.exe" -latest -property installationPath
          & "$studio\Common7\Tools\Launch-VsDevShell.ps1" -Arch amd64 -HostArch amd64 -SkipAutomaticLocation
          foreach ($name in "PATH", "INCLUDE", "LIB", "LIBPATH", "VSCMD_ARG_TGT_ARCH") {
            Add-Content $env:GITHUB_ENV "$name=$([Environment]::GetEnvironmentVariable($name))"
          }

      - name: Install torch without CUDA, which on Linux would take gigabytes
        if: runner.os == 'Linux'
        run: python -m pip install --constraint constraints.txt torch --index-url https://download.pytorch.org/whl/cpu
      - id: install
        name: Install bench and a browser
        run: |
          python -m pip install --constraint constraints.txt --editable ".[dev]" && python -m playwright install chromium

      - name: Lint, types and layers
        if: runner.os == 'Linux'
        run: BENCH_DEV_PYTHON="$(command -v python)" python -m tox -e lint,types,layers
      - name: Test each device
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: bench doctor --self-test
      - name: Check the Metal suite
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: bench check metal --require ${{ runner.os == 'macOS' && 'metal' || 'dense' }} --require metal_prepack
      - name: Run the tests
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder
