# Each target sets up all that it needs in .venv.
PYTHON ?= python3
BIN := $(if $(filter Windows_NT,$(OS)),.venv/Scripts,.venv/bin)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

# Benchmarks keep about 40 GB of simulated files in SCRATCH. SAMPLES holds the real samples.
SCRATCH ?= out/bench
SAMPLES ?= ../shared/data
BENCH := $(BIN)/python -m benchmarks

.PHONY: demo test lint bench

demo: .venv/product
	$(BIN)/claimsift demo --out out/demo

test: .venv/tools
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/peers
	$(BENCH).public_files --data $(SCRATCH)
	$(BENCH).claims --data $(SCRATCH) --kaggle $(SAMPLES)/kaggle/test
	$(BENCH).medicaid --data $(SCRATCH)
	$(BENCH).plan --data $(SCRATCH) --samples $(SAMPLES)
	$(BENCH).whole_job --data $(SCRATCH)
	$(BENCH).learn --data $(SCRATCH)
	$(BENCH).app --data $(SCRATCH) --samples $(SAMPLES)
	$(BENCH).commands --data $(SCRATCH) --samples $(SAMPLES)
	$(BENCH).study --data $(SCRATCH) --samples $(SAMPLES)
	$(BENCH).ranker --data $(SCRATCH) --samples $(SAMPLES)
	$(BENCH).findings $(SAMPLES)/kaggle/test
	$(BENCH).audit_coverage
	$(BENCH).audit_speed

.venv/product: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/tools: .venv/product
	$(INSTALL) --editable ".[dev,spark]"
	touch $@

.venv/peers: .venv/tools benchmarks/requirements.txt
	$(INSTALL) --requirement benchmarks/requirements.txt
	touch $@
