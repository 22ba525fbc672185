PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
PEERS ?= .venv-peers
# The tests' models are tiny, so a process for each core is faster than a thread for each.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: install demo test test-slow gpu-check bench docs lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/nmt train experiment=demo
	@echo
	@echo "The sentences of data/demo/sample.de, each above its translation:"
	@$(BIN)/nmt translate runs/demo -i data/demo/sample.de -o runs/demo/sample.en
	@paste -d '\n' data/demo/sample.de runs/demo/sample.en

test: install
	$(PYTEST) -m "not slow"

test-slow: install
	$(PYTEST) -m slow

gpu-check: install
	$(BIN)/python -m scripts.gpu_check $(ARGS)

$(PEERS)/.installed: scripts/bench/peers.txt constraints.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --constraint constraints.txt --requirement $<
	$(PEERS)/bin/pip install --quiet --no-deps sockeye==3.1.34  # it asks for torch 1
	touch $@

# The peers are a large download, and these benchmarks do not need them.
WITHOUT_PEERS := checks counting documents engines host placeholders glossary protection layers \
	fine_tuning large_model mbr misalignment preparing pretrained readers report serving
NEEDS_NO_PEERS := $(filter $(WITHOUT_PEERS),$(firstword $(ARGS)))

bench: install $(if $(NEEDS_NO_PEERS),,$(PEERS)/.installed)
	BENCH_PEERS=$(PEERS) $(BIN)/python -m scripts.bench $(ARGS)

docs: install
	$(BIN)/python -m scripts.settings_reference

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
