PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: install demo test test-slow gpu-check lint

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
	$(BIN)/pytest -m "not slow"

test-slow: install
	$(BIN)/pytest -m slow

gpu-check: install
	$(BIN)/python -m scripts.gpu_check

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
