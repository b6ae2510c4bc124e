# Each target sets up what it needs in .venv*. They need Python 3.10 or later; two also need Node.
PYTHON ?= python3
LLAMA_SERVER ?= llama-server
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable
UV := $(BIN)/uv --quiet --no-python-downloads
NPM_INSTALL := npm install --loglevel=error --no-package-lock --no-audit --no-fund --no-update-notifier --ignore-scripts

# Python 3.10 from the path or from pyenv, for the oldest SDKs. Without one, they run on $(PYTHON).
OLDEST_PYTHON ?= $(shell for python in python3.10 "$${PYENV_ROOT:-$$HOME/.pyenv}"/versions/3.10*/bin/python $(PYTHON); \
	do "$$python" -c 'import sys; print(sys.executable)' 2>/dev/null && break; done)
# The newest Python on the path, for the core tests with the newest SDKs.
NEWEST_PYTHON ?= $(shell for python in python3.15 python3.14 python3.13 $(PYTHON); \
	do "$$python" -c 'import sys; print(sys.executable)' 2>/dev/null && break; done)
CORE_TESTS := $(addprefix tests/harness/,test_tape.py test_assertions.py loop plugin/test_plugin.py) \
	$(addprefix tests/mock_server/,test_server.py engine/test_faults.py providers/test_wire.py providers/rules \
	recording/test_format.py)

SDK_TARGETS := test-sdks-oldest test-sdks-middle test-sdks-newest

.PHONY: demo test test-install test-frameworks test-sdks $(SDK_TARGETS) lint bench record-local
.NOTPARALLEL:

demo: .venv/base.stamp
	$(BIN)/looptape demo

test: .venv/test.stamp
	$(BIN)/pytest -n2 --dist worksteal

test-frameworks: .venv-frameworks/python.stamp .venv-frameworks/npm.stamp
	.venv-frameworks/bin/python -m tests.frameworks.isolated \
		.venv-frameworks/bin/pytest -n2 -o asyncio_default_fixture_loop_scope=function tests/frameworks

test-install: .venv/test.stamp .venv/lint.stamp | $(BIN)/uv
	LOOPTAPE_SLOW=1 $(BIN)/pytest tests/test_package.py

test-sdks: $(SDK_TARGETS)

$(SDK_TARGETS): test-sdks-%: .venv-%/sdks.stamp
	.venv-$*/bin/pytest -n2 -m 'not newest_sdks' -k 'not hundred_turns' $(CORE_TESTS)

lint: .venv/lint.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs Node, and a machine that is otherwise idle for a quarter of an hour. PARTS='replay memory' runs only those.
bench: .venv-bench/peers.stamp
	AIMOCK_CLI_PATH=$(abspath $(<D))/node_modules/@copilotkit/aimock/dist/cli.js $(<D)/bin/python -m benchmarks $(PARTS)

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

$(BIN)/uv: | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv-oldest/sdks.stamp: BASE = $(OLDEST_PYTHON)
.venv-oldest/sdks.stamp: PINS = 'anthropic==0.69.*' 'openai==1.109.*' 'pytest==8.0.*'
.venv-middle/sdks.stamp: BASE = $(BIN)/python
.venv-middle/sdks.stamp: PINS = anthropic==1.11.0 openai==3.22.1
.venv-newest/sdks.stamp: BASE = $(NEWEST_PYTHON)
.venv-newest/sdks.stamp: PINS = boto3 google-genai
.venv-%/sdks.stamp: pyproject.toml Makefile | $(BIN)/uv
	$(UV) venv --clear --python '$(BASE)' $(@D)
	$(UV) pip install --python $(@D) --editable . hypothesis pytest-xdist trustme $(PINS)
	touch $@

.venv-frameworks/python.stamp: pyproject.toml tests/frameworks/requirements.txt | $(BIN)/uv
	$(UV) venv --allow-existing --python $(BIN)/python $(@D)
	$(UV) pip install --python $(@D) --editable . --requirements tests/frameworks/requirements.txt
	touch $@

.venv-frameworks/npm.stamp: tests/frameworks/package.json | .venv-frameworks/python.stamp
	mkdir -p $(@D)/npm
	cp $< $(@D)/npm
	cd $(@D)/npm && $(NPM_INSTALL)
	touch $@

.venv-bench/peers.stamp: pyproject.toml benchmarks/requirements.txt benchmarks/package.json | $(BIN)/uv
	$(UV) venv --clear --python $(BIN)/python $(@D)
	$(UV) pip install --python $(@D) --editable . --requirements benchmarks/requirements.txt
	cp benchmarks/package.json $(@D)
	cd $(@D) && $(NPM_INSTALL)
	touch $@
