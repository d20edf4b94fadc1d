PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install demo test oracles

install: $(VENV)/.installed

demo: install
	$(BIN)/parse-gym run

test: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Rebuilds the shipped oracles, from generated trees only.
SYSTEMS ?= swap hybrid standard attardi hybrid-swap
oracles: install
	for system in $(SYSTEMS); do \
	  $(BIN)/parse-gym oracle train --system $$system --updates 16000 --overwrite \
	    --out parse_gym/oracles/shipped/$$system.safetensors || exit 1; \
	done

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/.installed-test: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e '.[test]'
	touch $@ $(VENV)/.installed
