# Each target installs what it needs into .venv first.
PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/python -m pytest -n 2 --dist worksteal

.PHONY: demo test test-all lint

demo: .venv/installed
	$(BIN)/educe train --flagfile=demo_prototypes.flags --overwrite

test: .venv/installed-test
	$(PYTEST) -m 'not slow'

# Adds Spark, which needs Java, several hosts, and the manual's walkthroughs.
test-all: .venv/installed-spark
	$(PYTEST)

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

.venv/installed: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --editable .
	touch $@

.venv/installed-test: setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[test]'
	touch $@ .venv/installed

.venv/installed-spark: .venv/installed-test
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[spark]'
	touch $@
