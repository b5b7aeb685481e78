PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
DEMO = build/demo
# uv finds or fetches the interpreter of .python-version. Without one on the PATH, make installs it.
UV ?= $(or $(shell command -v uv),build/uv/bin/uv)

.PHONY: demo install test test-all lint

demo: $(VENV)/.installed
	$(BIN)/grn-jax simulate --out $(DEMO) --genes 16 --regulators 5 --overwrite
	$(BIN)/grn-jax infer $(DEMO)/expression.tsv --regulators $(DEMO)/regulators.txt \
		--model linear --out $(DEMO) --overwrite
	$(BIN)/grn-jax score $(DEMO)/edges.tsv $(DEMO)/gold.tsv --corrected

install: $(VENV)/.installed-test $(VENV)/.installed-lint node_modules/.package-lock.json

test: $(VENV)/.installed-test
	$(BIN)/pytest -n 2 --dist worksteal -m "not thorough"

test-all: $(VENV)/.installed-test
	$(BIN)/pytest -n 2 --dist worksteal

lint: $(VENV)/.installed-lint node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	npm run --silent lint

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --silent

build/uv/bin/uv:
	$(PYTHON) -m venv build/uv
	build/uv/bin/pip install --quiet uv

$(VENV)/.installed: pyproject.toml .python-version | $(filter build/%,$(UV))
	$(UV) venv --quiet --allow-existing $(VENV)
	$(UV) pip install --quiet --python $(VENV) --editable .
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(UV) pip install --quiet --python $(VENV) --editable ".[$*]"
	touch $@
