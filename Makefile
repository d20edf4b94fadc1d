PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install demo lint check test test-oldest interface oracles

install: $(VENV)/.installed

demo: install
	$(BIN)/python examples/demo.py

lint: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The quick tier, for use while editing.
check: lint
	$(BIN)/pytest --numprocesses 2 --dist loadgroup -m "not slow"

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

# Tests the lower bounds in pyproject.toml. Torch stays at the version in constraints.txt.
OLDEST ?= .venv-oldest
TESTS ?= tests
test-oldest:
	$(PYTHON) -m venv --clear $(OLDEST)
	sed -nE '/"torch/d; s/^  "(.*)>=([0-9.]*).*/\1==\2/p' pyproject.toml > $(OLDEST)/oldest.txt
	$(OLDEST)/bin/pip install --quiet -c constraints.txt -c $(OLDEST)/oldest.txt -e '.[test]'
	NUMBA_CACHE_DIR=$(OLDEST)/numba $(OLDEST)/bin/pytest $(TESTS)

interface:
	$(BIN)/python tests/interface_listing.py > tests/interface.txt

# Rebuilds the shipped oracles, from generated trees only.
SYSTEMS ?= swap hybrid standard attardi hybrid-swap arc-eager covington
oracles: $(addprefix oracle-,$(SYSTEMS))
ORACLE_OPTIONS = --updates 16000
oracle-hybrid oracle-covington: ORACLE_OPTIONS = --updates 6000
oracle-arc-eager: ORACLE_OPTIONS = --updates 14000
oracle-swap: ORACLE_OPTIONS = --updates 32000 --size small  # the default system's, which is asked most
oracle-%: install
	$(BIN)/parse-gym oracle train --system $* $(ORACLE_OPTIONS) --overwrite --out parse_gym/oracles/shipped/$*.safetensors

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/.installed-test: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e '.[test]'
	touch $@ $(VENV)/.installed
