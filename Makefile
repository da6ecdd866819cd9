PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses 2 --dist worksteal

# Packages are installed uncompiled, so without bytecode every start would compile them again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo check test lint

demo: .venv/demo.installed
	$(BIN)/hlq demo

check: .venv/check.installed lint
	$(PYTEST) -m "not slow" --ignore tests/live

test: .venv/test.installed
	$(PYTEST)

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
