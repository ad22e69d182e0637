# Each target sets up what it needs in .venv, so only Python 3.11 or later and make are required.
# `make lint` also needs npm, for Biome, which checks the scripts and styles of the pages.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
BIOME := $(VENV)/node_modules/.bin/biome
DEMO := examples/demo/inference.json

.PHONY: demo test lint bench pictures clean

demo: $(VENV)/.has-render
	$(BIN)/pirw optimize $(DEMO) -o out/inference.json --report out/report.html
	$(BIN)/pirw check out/inference.json
	$(BIN)/pirw draw $(DEMO) --diff out/inference.json -o out/before-after.svg

# Tests start pirw many times. Where Python may not cache bytecode, each start would compile it.
test: $(VENV)/.has-dev
	$(BIN)/python -m compileall -q pirw.py rewrite passes viz
	$(BIN)/python -m pytest -q -n auto --dist loadfile

lint: $(VENV)/.has-dev $(BIOME)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict pirw.py rewrite passes viz
	$(BIN)/lint-imports
	$(BIOME) ci --error-on-warnings

bench: $(VENV)/.has-dev $(VENV)/.has-bench
	$(BIN)/python benchmarks/engine

pictures: $(VENV)/.has-render
	$(BIN)/python examples/demo/make_figures.py out
	$(BIN)/pirw optimize out/block.json -o out/fused.json --target generic
	$(BIN)/pirw draw out/block.json --diff out/fused.json -o docs/images/before-after.svg
	$(BIN)/pirw draw out/loop.json -o docs/images/loop.svg
	$(BIN)/pirw draw out/hazard.json --hazards -o docs/images/hazard.svg
	$(BIN)/pirw draw out/miss.json --rule merge_transposes -o docs/images/near-miss.svg

clean:
	rm -rf $(VENV) out build dist *.egg-info

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed; name one with PYTHON=...")'
	$(PYTHON) -m venv $(VENV)

$(BIOME): | $(BIN)/python
	npm install --silent --no-audit --no-fund --prefix $(VENV) @biomejs/biome@2.6.11

$(VENV)/.has-%: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
