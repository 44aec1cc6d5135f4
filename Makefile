ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
# An editable install copies the kernelspec and the extension, so it is repeated when they change.
INSTALLED := pyproject.toml ukernel/kernel/kernelspec/kernel.json extension/built/package.json
# The tests and the scripts read UTF-8, which is not the default on Windows.
export PYTHONUTF8 := 1

.PHONY: lab test lint notebooks docs figures benchmark

lab: .venv/.lab ## Open the lessons in JupyterLab.
	$(BIN)/ukernel lab

test: .venv/.test ## Run the tests, the lessons included.
	$(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

lint: .venv/.test ## Check style, types, and that imports keep to their layers and form no circles.
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

notebooks: .venv/.test ## Run the lessons again, and store their outputs.
	$(BIN)/python scripts/store_notebooks.py

docs: .venv/.test ## Write the table of ops in docs/language.md again.
	$(BIN)/python scripts/write_op_table.py

figures: .venv/.test ## Draw figures/ again.
	$(BIN)/python figures/draw.py

benchmark: .venv/.test ## Measure speed. PARTS may name some parts, as in PARTS="start hunter".
	@$(BIN)/python -m benchmarks $(PARTS)

# venv writes this file last, so an attempt that failed is made again.
$(BIN)/activate:
	@$(PYTHON) -c "import sys; sys.version_info >= (3, 11) or sys.exit('ukernel needs Python 3.11 or later. Name one, as in: make lab PYTHON=python3.12')"
	$(PYTHON) -m venv .venv

.venv/.lab: $(INSTALLED) | $(BIN)/activate
	$(BIN)/python -m pip install --quiet --editable ".[lab,c]"
	$(BIN)/python -m compileall -q ukernel
	touch $@

.venv/.test: $(INSTALLED) | $(BIN)/activate
	$(BIN)/python -m pip install --quiet --editable ".[lab,c,teach,live,hub,test,lint]"
	$(BIN)/python -m compileall -q ukernel
	touch $@ .venv/.lab
