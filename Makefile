# Each target sets up all that it needs in .venv.
PYTHON ?= python3
BIN := $(if $(filter Windows_NT,$(OS)),.venv/Scripts,.venv/bin)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

# Benchmarks keep about 55 GB of simulated files in SCRATCH. SAMPLES holds the real samples.
# A SCALE of 0.02 tries them all on small files.
SCRATCH ?= out/bench
SAMPLES ?= ../shared/data
SCALE ?= 1
BENCH := $(BIN)/python -m benchmarks
SIMULATED = --data $(SCRATCH) --scale $(SCALE)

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
	$(BENCH).public_files $(SIMULATED)
	$(BENCH).claims $(SIMULATED) --kaggle $(SAMPLES)/kaggle/test
	$(BENCH).medicaid $(SIMULATED)
	$(BENCH).plan $(SIMULATED) --samples $(SAMPLES)
	$(BENCH).whole_job $(SIMULATED)
	$(BENCH).learn $(SIMULATED)
	$(BENCH).app $(SIMULATED) --samples $(SAMPLES)
	$(BENCH).commands $(SIMULATED) --samples $(SAMPLES)
	$(BENCH).study $(SIMULATED) --samples $(SAMPLES)
	$(BENCH).ranker $(SIMULATED) --samples $(SAMPLES)
	$(BENCH).findings $(SAMPLES)/kaggle/test
	$(BENCH).untouched $(SAMPLES)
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
	$(INSTALL) --no-deps --requirement benchmarks/requirements.txt
	touch $@
