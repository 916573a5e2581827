name: Benchmarks

# Never pull_request_target: this job runs the pull request's code, so it gets no secret and cannot write.
on: pull_request

permissions:
  contents: read

concurrency:
  group: benchmarks-${{ github.ref }}
  cancel-in-progress: true

env:
  SUITE: benchmarks/kernels.yaml
  BUILD: pip install --no-build-isolation --editable . # empty if there is nothing to build

jobs:
  compare:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # the base is found in the history
          submodules: recursive
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"

      - name: Install torch, bench and the build's tools
        run: pip install --requirement benchmarks/requirements.txt

      # Ubuntu forbids sampling, without which a slowdown's cause names no function.
      - run: sudo sysctl kernel.perf_event_paranoid=2

      # It writes the job summary, and fails if a kernel is slower or wrong.
      - name: Compare with the base branch
        run: bench compare "$SUITE" --base-ref "origin/$GITHUB_BASE_REF" --build "$BUILD" --results "$RUNNER_TEMP/results"

      - name: Write the page
        id: page
        if: ${{ !cancelled() }}
        run: bench report --results "$RUNNER_TEMP/results" --single-file --out "$RUNNER_TEMP/comparison.html"
      - if: ${{ !cancelled() && steps.page.outcome == 'success' }}
        uses: actions/upload-artifact@v6
        with:
          name: comparison
          path: ${{ runner.temp }}/comparison.html
