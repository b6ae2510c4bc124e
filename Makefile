# Each target sets up what it needs in .venv. Only Python 3.10 or later is required.
PYTHON ?= python3
LLAMA_SERVER ?= llama-server
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable

.PHONY: demo test lint docs record-local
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

docs: .venv/test.stamp
	$(BIN)/python -m tests.rules.page

# Optional. Needs llama.cpp, and downloads a 269 MB model into build/.
record-local: .venv/local-model.stamp
	$(BIN)/python -m tests.local_model.record '$(LLAMA_SERVER)'

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base.stamp: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/test.stamp .venv/lint.stamp: .venv/%.stamp: pyproject.toml | $(BIN)/pip
	$(INSTALL) '.[$*]'
	touch $@ .venv/base.stamp

.venv/local-model.stamp: pyproject.toml | $(BIN)/pip
	$(INSTALL) . gguf huggingface_hub numpy
	touch $@ .venv/base.stamp
