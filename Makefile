# Each target sets up what it needs in .venv. Only Python 3.10 or later is required.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable

.PHONY: demo test lint
.NOTPARALLEL:

demo: .venv/base.stamp
	$(BIN)/looptape demo

test: .venv/test.stamp
	$(BIN)/pytest -n2

lint: .venv/lint.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base.stamp: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/test.stamp .venv/lint.stamp: .venv/%.stamp: pyproject.toml | $(BIN)/pip
	$(INSTALL) '.[$*]'
	touch $@ .venv/base.stamp
