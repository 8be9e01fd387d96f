PYTHON ?= $(shell for name in python3.12 python3.13 python3 python; do $$name -c '' 2>/dev/null && echo $$name && break; done)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test test-all lint benchmark pins

run: $(VENV)/.installed
	$(BIN)/promptgauge

# The quick tests often wait for the disk, so three workers fill two cores.
test: OPTIONS := -n 3 -m "not slow"
test-all: OPTIONS := -n 2
# Many tests start a new Python, which must not have to compile the package each time.
test test-all: $(VENV)/.installed-dev
	$(BIN)/python -m compileall -q app
	$(BIN)/pytest $(OPTIONS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check . .ci
	$(BIN)/ruff format --check . .ci
	$(BIN)/mypy

benchmark: $(VENV)/.installed-dev
	for script in $(filter-out %/support.py,$(wildcard benchmarks/*.py)); do $(BIN)/python -m benchmarks.$$(basename $$script .py) || exit; done

# One universal resolution serves Python 3.11 and later. Needs uv.
pins:
	uv pip compile --quiet --universal --python-version 3.11 --no-annotate --custom-compile-command "make pins" pyproject.toml -o requirements.txt
	uv pip compile --quiet --universal --python-version 3.11 --no-annotate --custom-compile-command "make pins" --group dev -c requirements.txt -o requirements-dev.txt
	uv pip compile --quiet --universal --python-version 3.11 --no-annotate --custom-compile-command "make pins" --group service -c requirements.txt -o requirements-service.txt

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "promptgauge needs Python 3.11 or later.")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: requirements.txt pyproject.toml | $(BIN)/python
	@echo "Installing promptgauge and its packages. The first time takes a few minutes."
	$(BIN)/python -m pip install --quiet -r requirements.txt -e .
	touch $@

$(VENV)/.installed-dev: requirements-dev.txt $(VENV)/.installed
	$(BIN)/python -m pip install --quiet -r requirements-dev.txt
	touch $@
