PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint install

demo: $(VENV)/.compiled
	$(BIN)/autopilot demo

test: $(VENV)/.tools $(VENV)/.compiled $(if $(shell command -v npm),node_modules)
	$(BIN)/pytest -n auto $(TESTS)

lint: $(VENV)/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/.compiled

# The emulated headset, for the tests that need Chromium.
node_modules: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund
	touch $@

$(VENV)/.installed: pyproject.toml package-lock.json
	$(PYTHON) -m venv $(VENV_OPTIONS) $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.tools: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable '.[test,lint]'
	touch $@

# Not needed for correctness: a kernel that is missing from the cache is compiled when first used.
$(VENV)/.compiled: $(VENV)/.installed $(shell find autopilot kernels sim -name '*.py')
	@echo "Compiling kernels"
	@$(BIN)/python -m compileall -q autopilot kernels sim
	@$(BIN)/python -c 'import sim; sim.compile_kernels()' & \
	$(BIN)/python -c 'from autopilot.warmup import compile_kernels; compile_kernels()' && wait $$!
	@touch $@
