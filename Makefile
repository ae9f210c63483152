PYTHON ?= python3
BIN := .venv/bin
ALL := train,view,onnx,pettingzoo,openspiel,dask,dev
# The last release, which the benchmark measures beside this one.
RELEASE := 2e3d124
# What depends on a library's version. The rest is the same game under any of them.
FLOOR_TESTS := engine/test_compiler.py engine/test_features.py core envs formats policies/networks openspiel \
	training view analysis/simulation/test_dask.py analysis/solvers/test_equilibrium.py
PYTEST := -m pytest --numprocesses 2 --dist loadfile

.PHONY: train test learning lint coverage docs manual scripts lab browser gpu stacks floors benchmark

# The installs compile no module ahead, so Python must be free to cache those that it imports.
unexport PYTHONDONTWRITEBYTECODE

# These run side by side, where PyTorch's threads would only wait for each other.
test learning manual scripts lab docs browser stacks floors: export OMP_NUM_THREADS = 1

train: .venv/has-train  ## make train ARGS="--opponent striker"
	$(BIN)/krig train $(ARGS)

test: .venv/has-dev
	$(BIN)/python $(PYTEST) --warm-up -m "not learning" $(ARGS)

learning: .venv/has-dev  ## the tests that train an agent until it is good
	$(BIN)/python -m pytest --numprocesses 2 -m learning $(ARGS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

coverage: .venv/has-dev  ## the engine as plain Python; fails if a line of the rules has no test
	NUMBA_DISABLE_JIT=1 $(BIN)/python $(PYTEST) -m plain_python --cov krig_env/engine \
		--cov-report term-missing:skip-covered tests/engine $(ARGS)
	$(BIN)/coverage report --fail-under 100 --include 'krig_env/engine/game/*,*/flow.py,*/step.py'

docs: .venv/has-dev  ## the manual as a site, in site/; a warning or a broken link is an error
	$(BIN)/mkdocs build --strict

manual: .venv/has-dev  ## every example in the manual, and its recipes in a copy of the project
	$(BIN)/python -m pytest --numprocesses 2 tests/stacks/test_recipes.py tests/stacks/test_manual.py $(ARGS)

scripts: .venv/has-dev  ## each script in experiments/, for a few steps
	$(BIN)/python $(PYTEST) tests/experiments $(ARGS)

lab: .venv/has-dev  ## the notebook, from top to bottom
	$(BIN)/python -m pytest tests/stacks/test_lab.py

browser: .venv/has-dev  ## the review's page and the site in Chromium or Chrome, which must be installed
	$(BIN)/python -m pytest tests/stacks/test_page.py tests/stacks/test_site.py $(ARGS)

gpu: .venv/has-dev  ## the kernels for a GPU through ptxas, and the tests that need a GPU, which skip without one
	$(BIN)/python -m pytest tests/gpu $(ARGS)

stacks: .venv-stacks/has-stacks  ## TorchRL, Tianshou and Minari, whose pins need a place of their own
	.venv-stacks/bin/python -m pytest --noconftest tests/stacks/test_trainers.py

floors: .venv-floors/has-floors  ## the oldest releases that we allow
	.venv-floors/bin/python $(PYTEST) -m "not learning" $(FLOOR_TESTS:%=tests/%) $(ARGS)

benchmark: .venv/has-peers .venv/release-$(RELEASE)
	$(BIN)/python experiments/benchmark/run.py --release .venv/release-$(RELEASE) $(ARGS)

.venv/release-$(RELEASE): | .venv/bin/python
	git archive --prefix $@/ $(RELEASE) krig_env | tar -x

.venv/bin/python .venv-stacks/bin/python .venv-floors/bin/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("krig-env needs Python 3.11 or newer: try make PYTHON=python3.12")'
	$(PYTHON) -m venv $(@:/bin/python=)

.venv/has-train: EXTRAS := train,view
.venv/has-dev: EXTRAS := $(ALL),docs
.venv-floors/has-floors: EXTRAS := $(ALL)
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
