# docs/development.md describes each target.

PG_CONFIG ?= pg_config
PROFILE ?= release
# Its sqlite3 module must be able to load extensions, as that of the distribution's Python can.
PYTHON ?= /usr/bin/python3

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
OUT = $(or $(CARGO_TARGET_DIR),target)/$(if $(filter dev,$(PROFILE)),debug,$(PROFILE))
VENV := build/venv
STAGE ?= build/pg
WORKERS ?= 2

# Expanded only when used, so that the SQLite targets need no PostgreSQL.
PG_MAJOR = $(shell $(PG_CONFIG) --version | sed 's/[^0-9]*\([0-9]*\).*/\1/')
PG_ENV = PGRX_PG_CONFIG_PATH="$$(command -v $(PG_CONFIG))"
PG_FEATURES = $(if $(filter 15,$(PG_MAJOR)),,--no-default-features --features windrow-pg/pg$(PG_MAJOR))
HARNESS_ENV = PG_CONFIG=$(PG_CONFIG) WINDROW_STAGE=$(STAGE)
PYTEST = $(HARNESS_ENV) $(VENV)/bin/python -m pytest

.PHONY: all sqlite demo install uninstall check test test-rust test-versions test-dist valgrind lint bench dist schema snapshots clean
.NOTPARALLEL:

all:
	$(PG_ENV) cargo build --profile $(PROFILE) -p windrow-pg -p windrow-sqlite -p windrow-pg-script $(PG_FEATURES)
	install -D $(OUT)/libwindrow_sqlite.so build/windrow.so
	rm -rf $(STAGE)
	install -D $(OUT)/libwindrow_pg.so $(STAGE)/windrow.so
	install -m 644 pg_ext/windrow.control $(wildcard sql/windrow--*--*.sql) $(STAGE)/
	$(OUT)/windrow-pg-script > $(STAGE)/windrow--$(VERSION).sql

sqlite: needs-compiler
	cargo build --profile $(PROFILE) -p windrow-sqlite
	install -D $(OUT)/libwindrow_sqlite.so build/windrow.so

demo: needs-sqlite sqlite
	sqlite3 -bail -cmd '.load build/windrow' :memory: < sql/demo.sql

install: needs-headers all
	tools/install-extension.sh $(PG_CONFIG) $(STAGE) $(DESTDIR)

uninstall:
	tools/install-extension.sh --remove $(PG_CONFIG) $(STAGE) $(DESTDIR)

# The quick loop: make check T='tests/test_views.py -k session'
check: PROFILE = dev
check: all $(VENV)/test.ok
	$(PYTEST) $(T)

test: needs-test all test-rust $(VENV)/test.ok
	$(PYTEST) -n $(WORKERS) $(T)

test-rust: needs-compiler
	cargo test -p windrow-core -p windrow-pg-script

ENGINES ?= sqlite-3.53 sqlite-3.39 postgresql-16 postgresql-17 postgresql-18
test-versions: needs-test $(VENV)/test.ok
	for engine in $(ENGINES); do tools/test-engine.sh $$engine -n $(WORKERS) $(T) || exit; done

test-dist: needs-test needs-addons dist
	$(PYTEST) tests/packages/test_*.py $(T)

valgrind: T ?= tests/test_sql_files.py tests/test_manual.py tests/views/test_fields.py tests/streams/test_corrections.py
valgrind: needs-test needs-valgrind all $(VENV)/test.ok
	tools/valgrind.sh sqlite $(T)
	$(HARNESS_ENV) tools/valgrind.sh postgres $(T)

lint: needs-headers needs-shellcheck $(VENV)/lint.ok node/node_modules/.package-lock.json
	cargo fmt --all --check
	$(PG_ENV) cargo clippy --workspace --all-targets $(PG_FEATURES) -- -D warnings
	cp Cargo.lock fuzz/
	cd fuzz && cargo fmt --check && RUSTFLAGS='--cfg fuzzing' cargo clippy --no-default-features -- -D warnings
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	cd node && npm run --silent lint
	shellcheck .ci/run tools/*.sh fuzz/run.sh

# make bench B='--scale 10 cycle'
bench: needs-test all $(VENV)/bench.ok
	$(HARNESS_ENV) PYTHONPATH=tests $(VENV)/bin/python -m bench $(B)

dist: needs-headers needs-node all $(VENV)/test.ok
	tools/package.sh $(VERSION) $(PG_CONFIG) $(STAGE) $(VENV)/bin/python

# Writes the JSON Schema of the config anew.
schema:
	WINDROW_REDRAW=1 cargo test -p windrow-core --test config_schema

# Records this version's install script, SQL surface and sample databases.
snapshots: all $(VENV)/test.ok
	$(HARNESS_ENV) PYTHONPATH=tests $(VENV)/bin/python -m compatibility.record

clean:
	rm -rf build dist target node/node_modules

needs-%:
	@PG_CONFIG=$(PG_CONFIG) tools/install-packages.sh $*

node/node_modules/.package-lock.json: node/package-lock.json | needs-node
	cd node && npm ci --silent --ignore-scripts

$(VENV)/bin/pip: | needs-python
	$(PYTHON) -m venv $(VENV)

$(VENV)/%.ok: tests/requirements/%.txt tests/requirements/command.txt | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@
