name: Nightly benchmarks

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

# Two runs at once would race to push the store.
concurrency: nightly-benchmarks

env:
  SUITES: resnet50 sparse
  BASE: torch==2.13.0 # a new base starts a new history of ratios

jobs:
  measure:
    runs-on: ubuntu-24.04 # not the latest, for which this release of Python may never be built
    timeout-minutes: 180
    permissions:
      contents: write
    outputs:
      site: ${{ steps.site.outcome }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12.7" # in full, since Python's version is part of the base

      - name: Install the base with bench, and the head
        run: |
          python -m venv "$RUNNER_TEMP/base"
          "$RUNNER_TEMP/base/bin/pip" install "$BASE" --index-url https://download.pytorch.org/whl/cpu
          "$RUNNER_TEMP/base/bin/pip" install .
          echo "$RUNNER_TEMP/base/bin" >> "$GITHUB_PATH"
          # A relative path, so that the site's commands work in any clone.
          python -m venv nightly-torch
          nightly-torch/bin/pip install --pre torch --index-url https://download.pytorch.org/whl/nightly/cpu

      - name: Fetch the store
        run: |
          if [ -n "$(git ls-remote --heads origin bench-store)" ]; then
            git fetch --depth 1 origin bench-store
            git worktree add -b bench-store store FETCH_HEAD
          else
            git worktree add --detach store
            git -C store switch --orphan bench-store
          fi

      - name: Measure
        timeout-minutes: 165 # less than the job's, so that the site is still written
        run: |
          commit=$(nightly-torch/bin/python -c 'import torch; print(torch.version.git_version)')
          read -ra suites <<< "$SUITES"
          # Status 1 is a difference from the base. The last step decides whether the job fails.
          bench compare "${suites[@]}" --head nightly-torch --commit "$commit" \
            --series nightly --results store || [ $? -eq 1 ]

      - name: Keep the store
        run: |
          bench prune --results store --yes
          git -C store add --all
          git -C store -c user.name=bench -c user.email=bench@example.invalid commit --message "Add a night"
          git -C store push origin bench-store

      # Also after a failure, or last night's site would pass for tonight's.
      - name: Write the site
        id: report
        if: ${{ !cancelled() }}
        run: bench report --results store --series nightly --out site
      - id: site
        if: ${{ !cancelled() && steps.report.outcome == 'success' }}
        uses: actions/upload-pages-artifact@v5
        with:
          path: site

      - name: Fail on an open regression
        run: bench regressions --results store --series nightly

  publish:
    needs: measure
    if: ${{ !cancelled() && needs.measure.outputs.site == 'success' }}
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v5
