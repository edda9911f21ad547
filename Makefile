PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test slow lint

demo: .venv/installed
	rm -rf demo
	$(BIN)/python examples/digits.py demo
	$(BIN)/headstart fit demo/digits.csv --nodes demo/nodes.csv --label digit --time 20 --out demo/run --store none

test: .venv/installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -m "not slow" --numprocesses 2 --dist loadfile --ignore tests/machine
	$(BIN)/pytest -q -m "not slow" tests/machine

slow: .venv/installed
	$(BIN)/pytest -q -m slow

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	$(BIN)/python -m compileall -q src
	touch $@
