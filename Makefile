PYTHON ?= $(shell command -v python3.11 || command -v python3)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile

.PHONY: demo test test-slow lint

demo: $(VENV)/.installed
	$(BIN)/toolwalk synthesize -n 1 --run runs/demo
	$(BIN)/toolwalk show runs/demo

test: $(VENV)/.installed-test
	$(BIN)/pytest -q -n auto --maxprocesses 4

test-slow: $(VENV)/.installed-test
	$(BIN)/pytest -q -m slow

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	@echo "Installing toolwalk into $(VENV)"
	@$(INSTALL) --editable .
	@touch $@

# Compiled ahead, because the tests start many processes.
$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable '.[$*]'
	-@$(BIN)/python -m compileall -qq -j 0 $(VENV)/lib
	@touch $@
