PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt
# Quoted, so that it may have spaces; a shell expands ~ only outside quotes.
QUOTED_FOLDER := $(if $(FOLDER),"$(FOLDER:~%=$(HOME)%)")

.PHONY: run test test-all lint bench

run: $(VENV)/installed
	$(BIN)/crossfind serve $(QUOTED_FOLDER)

test: $(VENV)/installed-dev
	$(BIN)/pytest -m "not slow"

# The browser, server, cluster and PostgreSQL suites too. ONLY=slow leaves out what `make test` runs.
test-all: $(VENV)/installed-dev
	$(BIN)/pytest -m "$(ONLY)"

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks.speed $(QUOTED_FOLDER)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "crossfind needs Python 3.11 or later")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[dev]"
	touch $@ $(VENV)/installed
