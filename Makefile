PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock

.PHONY: run test lint format bench wheel lock

run: .venv/.run  ## The web server and the cluster. ARGS="--port 8001" passes options.
	$(BIN)/wakeful serve $(ARGS)

test: .venv/.dev  ## The suite, on SQLite unless WAKEFUL_DATABASE_URL is set.
	$(BIN)/pytest --numprocesses 2 $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check --output-format concise
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: .venv/.dev
	$(BIN)/ruff check --fix-only --quiet
	$(BIN)/ruff format --quiet

bench: .venv/.dev  ## Needs PostgreSQL's programs; starts a server of its own.
	.ci/with-postgres $(BIN)/python -m benchmarks $(ARGS)

wheel: $(BIN)/python
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir dist .

lock: $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header \
		--no-annotate --output-file requirements.lock pyproject.toml

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/.dev: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) --editable ".[dev]"
	touch $@ .venv/.run
