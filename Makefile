PYTHON ?= python3
BIN := .venv/bin
CLAUDE_VERSION := 2.1.358

.PHONY: run demo picture test test-slow lint format tools test-newest-client bench soak fuzz mutants lock

run: .venv/.ready  ## The daemon, in the foreground, with its defaults
	$(BIN)/donewatch run

demo: .venv/.ready  ## The whole product, on a temporary folder
	@$(BIN)/donewatch demo

picture: .venv/.ready  ## docs/browse.svg, from made-up sessions
	$(BIN)/python -m tests.docs.picture

test: .venv/.ready
	$(BIN)/pytest -n 6 --maxschedchunk 8 -m "not slow" $(ARGS)

test-slow: .venv/.ready  ## Real installs, and the long property runs
	$(BIN)/pytest -n 4 --maxschedchunk 1 -m slow $(ARGS)

lint: .venv/.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m tests.lint_layout

format: .venv/.ready
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

tools:  ## The pinned Claude Code, for the tests that drive it
	npm install --silent --prefix .tools/claude @anthropic-ai/claude-code@$(CLAUDE_VERSION)

test-newest-client: .venv/.ready  ## Has Claude Code changed its format?
	npm install --silent --prefix .tools/claude-newest @anthropic-ai/claude-code@latest
	TEST_CLAUDE=.tools/claude-newest/node_modules/.bin/claude $(BIN)/pytest tests/e2e/test_real_client.py

bench: .venv/.ready
	$(BIN)/python -m tests.bench $(ARGS)

soak: .venv/.ready
	$(BIN)/python -m tests.bench.soak $(ARGS)

fuzz: .venv/.ready
	$(BIN)/pip install --quiet atheris
	$(BIN)/python -m tests.bench.fuzz -max_total_time=600 $(ARGS)
	$(BIN)/python -m tests.bench.fuzz_markdown -max_total_time=600 $(ARGS)

mutants: .venv/.ready
	$(BIN)/python -m tests.bench.mutants $(ARGS)

lock:  ## Needs uv
	uv pip compile --quiet --universal --no-header --no-annotate --python-version 3.11 \
		--group dev pyproject.toml -o requirements-dev.txt

.venv/.ready: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements-dev.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@
