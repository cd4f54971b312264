# Every target does its own set-up in .venv, and needs only Rust, Python 3.11 or later and make.

PYTHON ?= python3
BENCH ?= forest

export VIRTUAL_ENV := $(CURDIR)/.venv
BIN := .venv/bin
DEVELOP := $(BIN)/maturin develop --release
EXTENSION := python/weald/_weald.abi3.so

.PHONY: demo docs test test-docs test-sklearn test-oldest test-cross lint bench fuzz wheel
# Two installers in one environment would corrupt it.
.NOTPARALLEL:

demo: $(EXTENSION)
	$(BIN)/python examples/house_prices.py

# The manual as a site, in site/. Any warning fails the build.
docs: .venv/extras .venv/group-docs
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict
	@echo "To read it: $(BIN)/python -m http.server --bind 127.0.0.1 --directory site"

test: .venv/extras .venv/group-test test-sklearn
	cargo test --locked
	$(BIN)/pytest

# scikit-learn's own tests of trees and forests, on weald's classes.
test-sklearn: .venv/extras .venv/group-test
	$(BIN)/pytest -q -c tests/scikit-learn/pytest.ini

# The built site: its API reference is complete, and its search works in a browser.
test-docs: docs .venv/group-test
	$(BIN)/pytest -q tests/site

# The Python tests, on the lowest versions that pyproject.toml allows. Test tools stay current.
test-oldest: OLDEST := $(VIRTUAL_ENV)/oldest
test-oldest: $(EXTENSION) .venv/group-oldest
	$(BIN)/uv venv --clear --python $(BIN)/python $(OLDEST)
	$(BIN)/uv pip compile --quiet --python $(OLDEST) --resolution lowest-direct --all-extras \
		pyproject.toml --output-file $(OLDEST)/pins.txt
	$(BIN)/uv pip install --quiet --python $(OLDEST) --compile-bytecode \
		--requirements $(OLDEST)/pins.txt --group test
	PYTHONPATH=$(CURDIR)/python $(OLDEST)/bin/pytest

# The Rust tests on emulated Arm, and a check that macOS and Windows builds compile.
test-cross:
	.ci/cross

lint: .venv/extras .venv/group-lint
	cargo fmt --check
	cargo clippy --locked --all-targets --all-features -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy

# For example: make bench ARGS="--tables ames diamonds --peers onedal"
bench: .venv/extras .venv/group-bench
	$(BIN)/python benches/$(BENCH).py $(ARGS)

# Needs `cargo install cargo-fuzz`. Without a sanitizer it runs on stable Rust.
fuzz:
	mkdir -p fuzz/corpus/load
	for file in tests/format/*/*.weald; do cp $$file fuzz/corpus/load/$$(echo $$file | tr / -); done
	cargo fuzz run --sanitizer none --debug-assertions load -- \
		-max_total_time=600 -timeout=10 -malloc_limit_mb=256

wheel: .venv/group-demo
	rm -rf dist
	$(BIN)/maturin build --release --locked --interpreter $(VIRTUAL_ENV)/bin/python --out dist

# Each empty file in .venv below records that a step of the set-up is done.

.venv/created:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	touch $@

.venv/group-%: pyproject.toml .venv/created
	$(BIN)/pip install --quiet --group $*
	touch $@

.venv/extras: pyproject.toml | $(EXTENSION)
	$(DEVELOP) --extras plot,dask,onnx,sql
	touch $@

$(EXTENSION): Cargo.toml Cargo.lock $(shell find src -name '*.rs') .venv/group-demo
	$(DEVELOP)
	touch $@
