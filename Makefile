PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
AXE_VERSION := 4.14.1
AXE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/kernel-ledger-ci/axe-core-$(AXE_VERSION)

.PHONY: demo test axe corpus schemas lint check-install bench bench-full faults fuzz

demo: .venv/installed
	@$(BIN)/kledger demo

# Many tests wait on a server or a timeout, so three processes pay even on two cores.
test: .venv/developed
	$(BIN)/pytest -q -n 3

# The browser tests check each page with axe-core, which they read from a cache.
axe: $(AXE)/node_modules/axe-core/axe.min.js

$(AXE)/node_modules/axe-core/axe.min.js:
	npm install --silent --ignore-scripts --prefix "$(AXE)" axe-core@$(AXE_VERSION)

# PYTHONS='A B' names the interpreters; otherwise micromamba fetches the newest.
corpus: .venv/developed
	bash .ci/corpus $(PYTHONS)

schemas: .venv/developed
	$(BIN)/python -m tests.specification.schemas

lint: .venv/developed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

check-install: .venv/developed
	bash .ci/check-install

# CATALOG=FILE adds a KernelIndex catalog export to the measurements.
bench: .venv/installed
	@$(BIN)/python -m benchmarks $(CATALOG:%=--catalog %)

bench-full: .venv/installed
	@$(BIN)/python -m benchmarks --full $(CATALOG:%=--catalog %)

faults: .venv/developed
	FAULT_ROUNDS=1000 $(BIN)/pytest -q tests/faults/test_crashes.py tests/faults/test_hosts.py

fuzz: .venv/developed
	FUZZ_EXAMPLES=5000 $(BIN)/pytest -q -n auto tests/faults/test_*fuzz.py \
		tests/evidence/test_model.py tests/evidence/test_admitted.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) hatchling editables
	$(PIP) --no-build-isolation --editable .
	@touch $@

.venv/developed: .venv/installed
	$(PIP) --no-build-isolation --editable '.[dev,postgres,parquet]'
	@touch $@
