PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --dist worksteal

# Packages are installed uncompiled, so without bytecode every start would compile them again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo check test test-all lint

demo: .venv/demo.installed
	$(BIN)/hlq demo

check: .venv/check.installed lint
	$(PYTEST) --numprocesses 2 -m "not slow" --ignore tests/live

# Live tests often wait for a server, so a third process keeps two cores busy.
test: .venv/test.installed
	$(PYTEST) --numprocesses 3 -m "not variant"

test-all: .venv/test.installed
	$(PYTEST) --numprocesses 3

lint: .venv/check.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

.venv/%.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable ".[$*]"
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv
