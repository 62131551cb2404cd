# Every target does its own set-up: a virtual environment, and PostgreSQL if the machine has none.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
JS := clients/js

.PHONY: demo dev example test system-test faults citus-test image-test lint bench docs constraints js postgres

demo: postgres  ## Watch an order become an email and a signed webhook
	@$(BIN)/tidings demo

dev: postgres  ## Keep a local hub running, with its data kept; ARGS=--sample adds traffic
	@$(BIN)/tidings dev $(ARGS)

example: postgres  ## Run a small web app that uses the hub
	@$(BIN)/python examples/tracker/run.py

test: $(VENV)/.with-dev postgres  ## ARGS='tests/db/install -k race' narrows the run
	$(BIN)/pytest -n 3 --dist worksteal --ignore tests/system $(ARGS)

system-test: $(VENV)/.with-dev postgres  ## Upgrades, the manual's examples, and the short form of `faults`
	$(BIN)/pytest -n 3 --dist worksteal tests/system $(ARGS)

faults: $(VENV)/.with-dev postgres  ## The full form of the fault tests and the model; see docs/internals/faults.md
	FAULTS=full $(BIN)/pytest tests/system/faults tests/system/model tests/dev/test_example.py $(ARGS)

citus-test: $(VENV)/.with-dev postgres  ## CITUS is the folder of the programs of a PostgreSQL with Citus
	$(if $(CITUS),,$(error Set CITUS to the folder that has initdb and postgres))
	$(BIN)/pytest tests/citus tests/inbox tests/tenants/test_inbox.py tests/tenants/test_deleting.py \
	    tests/recipients/test_privacy.py tests/operations/test_retention.py \
	    tests/db/schema/test_catalogue.py::test_plpgsql_check_finds_nothing \
	    --deselect tests/inbox/test_storage.py::test_a_range_scan_reads_only_the_entries_that_it_returns $(ARGS)

image-test: $(VENV)/.with-dev postgres  ## Build the image and deliver a mail from it, as root on Debian
	sh scripts/apt-install.sh bubblewrap buildah docker-compose mmdebstrap
	$(BIN)/pytest -s tests/deploy/image.py $(ARGS)

lint: $(VENV)/.with-dev js
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m scripts.lint_sql
	cd $(JS) && npm run --silent lint

bench: $(VENV)/.with-bench postgres
	$(BIN)/python -m tests.bench $(ARGS)

docs: postgres  ## Write the SQL reference and the JSON Schema from the catalogue
	$(BIN)/python -m scripts.sql_reference

# soupsieve stays free, since its newest version does not install on Debian 12's Python 3.11.2.
constraints: $(BIN)/pip  ## Move the checks to the newest versions that pyproject.toml allows
	$(PIP) --upgrade --upgrade-strategy eager --editable '.[dev]'
	$(BIN)/python -m pip freeze --exclude-editable --exclude soupsieve > .ci/constraints.txt

js: $(JS)/dist/index.js $(JS)/build/prisma/client.ts  ## Build the TypeScript package, and what its tests need

$(JS)/node_modules/.package-lock.json: $(JS)/package-lock.json
	cd $(JS) && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

$(JS)/dist/index.js: $(JS)/node_modules/.package-lock.json $(JS)/tsconfig.json $(wildcard $(JS)/src/*.ts $(JS)/src/shared/*)
	cd $(JS) && rm -rf dist && npx tsc --noEmitOnError

# Generating uses no engine. Naming one keeps Prisma from downloading it.
$(JS)/build/prisma/client.ts: $(JS)/node_modules/.package-lock.json $(JS)/test/schema.prisma
	cd $(JS) && CHECKPOINT_DISABLE=1 PRISMA_SCHEMA_ENGINE_BINARY=/usr/bin/false npx prisma generate --no-hints --schema test/schema.prisma

postgres: $(VENV)/.installed
	@sh scripts/ensure-postgres.sh $(BIN)/python

$(BIN)/pip:
	@sh scripts/make-venv.sh $(PYTHON) $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(PIP) --editable .
	@touch $@

$(VENV)/.with-%: $(VENV)/.installed .ci/constraints.txt
	$(PIP) --constraint .ci/constraints.txt --editable '.[$*]'
	@touch $@
