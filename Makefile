PYTHON ?= python3
BIN := .venv/bin
ALL := train,view,pettingzoo,openspiel,dask,dev
# Release 0.2, which the benchmark times whole commands beside.
RELEASE := 2516fa9
# What depends on a library's version. The rest is the same game under any of them.
FLOOR_TESTS := jit envs vector sb3 parallel libraries from_sb3 training lookahead view dask equilibrium

.PHONY: train test lint benchmark manual browser lab stacks floors

# These run side by side, where PyTorch's threads would only wait for each other.
test manual lab stacks floors: export OMP_NUM_THREADS = 1

train: .venv/has-train  ## make train ARGS="--opponent striker"
	$(BIN)/krig train $(ARGS)

test: .venv/has-dev
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/has-peers .venv/release-$(RELEASE)
	$(BIN)/python experiments/benchmark.py --release .venv/release-$(RELEASE) $(ARGS)

manual: .venv/has-dev  ## every example in the manual, and its recipes in a copy of the project
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile tests/stacks/test_manual.py tests/stacks/test_recipes.py $(ARGS)

browser: .venv/has-dev  ## the review's page in Chromium or Chrome, which must be installed
	$(BIN)/python -m pytest tests/stacks/test_page.py $(ARGS)

.venv/release-$(RELEASE): | .venv/bin/python
	git archive --prefix $@/ $(RELEASE) krig_env | tar -x

lab: .venv/has-dev  ## runs the notebook from top to bottom
	$(BIN)/python -m pytest tests/stacks/test_lab.py

stacks: .venv-stacks/has-stacks  ## TorchRL, Tianshou and Minari, whose pins need a place of their own
	.venv-stacks/bin/python -m pytest --noconftest tests/stacks/test_trainers.py

floors: .venv-floors/has-floors  ## the oldest releases that we allow
	.venv-floors/bin/python -m pytest --numprocesses 2 --dist loadfile $(FLOOR_TESTS:%=tests/test_%.py)

.venv/bin/python .venv-stacks/bin/python .venv-floors/bin/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("krig-env needs Python 3.11 or newer: try make PYTHON=python3.12")'
	$(PYTHON) -m venv $(@:/bin/python=)

.venv/has-train: EXTRAS := train,view
.venv/has-dev .venv-floors/has-floors: EXTRAS := $(ALL)
.venv/has-peers: EXTRAS := train,peers
.venv-stacks/has-stacks: EXTRAS := stacks
.venv-floors/has-floors: PINS := --constraint .ci/floors.txt
.venv-floors/has-floors: .ci/floors.txt | .venv-floors/bin/python
.venv-stacks/has-stacks: | .venv-stacks/bin/python
.venv/has-train .venv/has-dev .venv/has-peers: | .venv/bin/python
.venv/has-train .venv/has-dev .venv/has-peers .venv-stacks/has-stacks .venv-floors/has-floors: pyproject.toml constraints.txt
	@echo "Installing krig-env[$(EXTRAS)] in $(@D), which takes a minute or two."
	$(@D)/bin/python -m pip install --quiet --no-compile --constraint constraints.txt $(PINS) --editable ".[$(EXTRAS)]"
	@touch $@
