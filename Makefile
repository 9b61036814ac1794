PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock

# The tests start hundreds of processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint format contract bench chaos chaos-postgresql chaos-sqlite fuzz conformance wheel lock

run: .venv/.run  ## The web server and the cluster. ARGS="--port 8001" passes options.
	$(BIN)/wakeful serve $(ARGS)

test: .venv/.dev  ## The suite, on SQLite unless WAKEFUL_DATABASE_URL is set.
	$(BIN)/pytest --numprocesses 3 --dist worksteal $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check --output-format concise
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: .venv/.dev
	$(BIN)/ruff check --fix-only --quiet
	$(BIN)/ruff format --quiet

contract: .venv/.dev  ## After a deliberate change to routes, tools or commands.
	WRITE_CONTRACT=1 $(BIN)/pytest --quiet tests/contract/test_surface.py

bench: .venv/.dev  ## Needs the programs of PostgreSQL, Redis and Temporal, and starts its own servers.
	$(INSTALL) --editable ".[bench]"
	.ci/with-postgres $(BIN)/python -m benchmarks $(ARGS)

chaos: chaos-postgresql chaos-sqlite  ## Faults on three hosts, and on one. Linux only; uses sudo.

chaos-postgresql: .venv/.dev
	.ci/with-hosts .ci/with-postgres $(BIN)/python -m tests.chaos $(ARGS)

chaos-sqlite: .venv/.dev
	env -u WAKEFUL_DATABASE_URL $(BIN)/python -m tests.chaos $(ARGS)

fuzz: .venv/.dev  ## Ten minutes of atheris for each parser.
	$(BIN)/python -m pip install --quiet atheris==3.0.0
	for parser in request edit cron rrule option message command output; do \
		$(BIN)/python -m tests.fuzz $$parser -max_total_time=600 $(ARGS) || exit; done

conformance: .venv/.dev  ## Schemathesis on every operation. ARGS="timers 100" picks some, and how often.
	$(BIN)/python -m tests.conformance $(ARGS)

wheel: $(BIN)/python
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir dist . ./client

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
