# Each target sets up .venv first. All that it needs is Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint setup pins

demo: setup
	$(BIN)/gibbscert certify configs/demo.yaml

test: setup
	$(BIN)/pytest -m "not slow" -n 2

# Also needs PostgreSQL and Chromium. The tests of one file share their servers.
test-slow: setup
	$(BIN)/pytest -m slow -n 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/basedpyright

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--constraint constraints.txt --editable ".[dev]"
	$(BIN)/python -m compileall -q bounds cli configs estimator flows tasks
	touch $@

pins: setup
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header \
		--no-annotate pyproject.toml --output-file constraints.txt
