PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint install

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("bidaf needs Python 3.11 or later, not " + sys.version.split()[0] + ". Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	@echo "Installing into .venv. torch is the large download; the README says how to make it smaller."
	$(BIN)/python -m pip install -c constraints.txt -e ".[dev]"
	touch $@

# The demo's run stays out of checkpoints/, where it would become the default model.
demo: $(INSTALLED)
	rm -rf data/demo
	$(BIN)/python setup.py --train sample --vectors none --out data/demo/prepared
	$(BIN)/python train.py --data data/demo/prepared --save-dir data/demo --preset laptop --epochs 15 --batch-size 16
	$(BIN)/python test.py sample --save-dir data/demo
	@echo "That model saw some 200 questions. The bundled reader saw 620,000:"
	$(BIN)/bidaf ask "Why does the Moon always show us the same face?" docs/moon.txt --checkpoint bundled

test: $(INSTALLED)
	$(BIN)/python -m pytest

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
