.PHONY: install demo test lint bench requirements wheel

VENV ?= .venv
BIN = $(VENV)/bin
# tensorflow-io has no build for Python 3.13, and Keras none for 3.10.
SUITS = -c 'import sys, venv, ensurepip; sys.exit(sys.version_info[:2] not in ((3, 11), (3, 12)))'
PYTHON ?= $(shell for p in python3.12 python3.11 python3 python; do $$p $(SUITS) 2>/dev/null && echo $$p && break; done)
COMPILE = $(BIN)/uv pip compile pyproject.toml --quiet --universal --fork-strategy fewest --python-version 3.11 --no-header --no-annotate

install: $(VENV)/installed

demo: $(VENV)/installed
	$(BIN)/turn-models demo --run_dir=runs/demo --overwrite

test: lint
	$(BIN)/pytest -n 2 --dist worksteal

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

bench: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks

wheel: $(VENV)/installed
	$(BIN)/pip wheel --no-deps --wheel-dir dist .
	$(BIN)/pip wheel --no-deps --wheel-dir dist ./detector

requirements: $(VENV)/installed-dev
	$(COMPILE) -o requirements.txt
	$(COMPILE) --extra dev --constraint requirements.txt -o requirements-dev.txt

$(BIN)/pip:
	@$(or $(PYTHON),false) $(SUITS) 2>/dev/null || { \
	  echo "turn_models needs Python 3.11 or 3.12, with its venv module. Get one from python.org, or with"; \
	  echo "'brew install python@3.12', 'apt install python3.12-venv' or 'uv python install 3.12'."; \
	  echo "If it is not on the PATH, run: make PYTHON=/path/to/python3.12"; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -r requirements.txt
	$(BIN)/pip install --quiet --no-deps -e .
	touch $@

# Pipecat's wheel holds Smart Turn. Its own requirements are not needed for that, and would change our pins.
$(VENV)/installed-dev: requirements-dev.txt $(VENV)/installed
	$(BIN)/pip install --quiet -r requirements-dev.txt
	$(BIN)/pip install --quiet --no-deps pipecat-ai==1.15.0
	touch $@
