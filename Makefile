PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: train test lint benchmark

train: .venv/has-train  ## make train ARGS="--opponent striker"
	$(BIN)/krig train $(ARGS)

test: .venv/has-dev
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/has-peers
	$(BIN)/python experiments/benchmark.py $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-train: EXTRAS := train,view
.venv/has-dev: EXTRAS := train,view,pettingzoo,openspiel,dask,dev
.venv/has-peers: EXTRAS := train,peers
.venv/has-%: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing krig-env[$(EXTRAS)] in .venv, which takes a minute or two."
	$(INSTALL) ".[$(EXTRAS)]"
	@touch $@
