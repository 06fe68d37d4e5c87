PYTHON ?= python3
BIND ?= 127.0.0.1:8000
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
COMPILE := $(BIN)/python -m compileall -q evalsite annotation metrics

.PHONY: run test check constraints

run: .venv/.run
	$(BIN)/evalsite serve --bind $(BIND)

test: .venv/.dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 8

check: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	export EVALSITE_HOME=.venv/check-home && $(BIN)/mypy && \
	  $(BIN)/evalsite makemigrations --check --dry-run

# Locks the newest versions that pyproject.toml allows.
constraints:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet -e '.[dev]'
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15))' || \
	  { echo "Evalsite needs Python 3.15 or later: make PYTHON=python3.15 $(MAKECMDGOALS)"; exit 1; }
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.run: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Evalsite into .venv/ ..."
	@$(INSTALL) -e .
	@$(COMPILE)
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Evalsite and its test tools into .venv/ ..."
	@$(INSTALL) -e '.[dev]'
	@$(COMPILE)
	@touch $@ .venv/.run
