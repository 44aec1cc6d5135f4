PYTHON ?= python3
BIN := .venv/bin

.PHONY: lab test lint notebooks figures benchmark

lab: .venv/.lab ## Open the lessons in JupyterLab.
	$(BIN)/ukernel lab

test: .venv/.test ## Run the tests, the lessons included.
	$(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

lint: .venv/.test ## Check style, types and the layering of imports.
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

notebooks: .venv/.test ## Run the lessons again, and store their outputs.
	$(BIN)/python scripts/store_notebooks.py

figures: .venv/.test ## Draw figures/ again.
	$(BIN)/python figures/draw.py

benchmark: .venv/.test ## Measure speed. PARTS may name some parts, as in PARTS="start hunter".
	@$(BIN)/python -m benchmarks $(PARTS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.lab: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[lab]"
	$(BIN)/python -m compileall -q ukernel
	touch $@

.venv/.test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[lab,test,lint]"
	$(BIN)/python -m compileall -q ukernel
	touch $@ .venv/.lab
