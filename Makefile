PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test quick tox-static tox-tests browser valgrind clean

demo: .venv/.installed
	$(BIN)/bench run resnet50 sparse --label demo
	$(BIN)/bench report

test: .venv/.installed-dev browser valgrind
	$(MAKE) --no-print-directory --jobs 2 tox-static tox-tests

tox-static:
	$(BIN)/tox -e lint,types,layers

tox-tests:
	$(BIN)/tox -e tests

# Something of each layer, with no browser and no C++ compiler.
QUICK := tests/suite tests/stats tests/store tests/interop tests/test_promises.py tests/test_docs_links.py \
  tests/catalog/test_generated_files.py tests/cli/test_surroundings.py tests/compare/test_explanations.py \
  tests/history/test_history_commands.py tests/report/test_site.py tests/runner/test_schedule.py \
  tests/worker/test_gate.py

quick: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/python -m pytest --quiet --numprocesses 2 --dist loadfile $(QUICK)

# torch goes in first and alone: resolved together with the rest, pip may pick a far larger build.
.venv/.torch: constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $$(grep '^torch==' constraints.txt)
	touch $@

.venv/.installed: .venv/.torch pyproject.toml
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.installed-dev: .venv/.torch pyproject.toml
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.installed

# The report is tested in a real browser.
browser:
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null || command -v google-chrome >/dev/null || { \
	  command -v apt-get >/dev/null || { echo "The tests need Chromium or Chrome on PATH." >&2; exit 1; }; \
	  sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
	  $$sudo apt-get update -qq && $$sudo apt-get install -y -qq chromium; }

# Without it, the test that counts instructions is skipped.
valgrind:
	@command -v valgrind >/dev/null || ! command -v apt-get >/dev/null || { \
	  sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
	  $$sudo apt-get update -qq && $$sudo apt-get install -y -qq valgrind; }

clean:
	rm -rf .venv .tox .mypy_cache .ruff_cache .pytest_cache .import_linter_cache

# Rewrites the smoke suite, the suite schema and parts of docs/reference/ from the declarations in bench/.
.PHONY: generated
generated: .venv/.installed
	$(BIN)/python -m tests.catalog.generated_files

# Rewrites suites/models.yaml. It downloads 3 GB of models, and keeps transformers out of .venv.
.PHONY: models
models: .venv/.installed
	$(PYTHON) -m venv .tox/models
	.tox/models/bin/pip install --quiet $$(grep '^torch==' constraints.txt)
	.tox/models/bin/pip install --quiet --constraint constraints.txt transformers==5.27.1
	$(BIN)/python -m tests.catalog.models_suite --python .tox/models

# The commands of docs/audit.md. NEW is the environment of the torch to compare with, and K narrows the cases
# as -k does. A command that finds something fails, and the next still runs.
K ?= models
AUDIT := $(BIN)/bench check models --thorough --dtype float32,bfloat16
.PHONY: audit
audit: .venv/.installed
	-$(AUDIT) -k '$(K)'
	-$(AUDIT) -k '($(K)) and (conv or op=linear or op=matmul or addmm)' --backend native
	-$(AUDIT) -k '($(K)) and op=attention' --backend sdpa_math,sdpa_flash
	-$(AUDIT) -k '($(K)) and dense' --mode compile
	$(if $(NEW),$(BIN)/bench compare models -k '$(K)' --head '$(NEW)')
