PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check -c constraints.txt $(PIP_FLAGS)
TORCH := $(shell grep '^torch==' constraints.txt)
# Its server takes too much memory to run beside the other tests'.
ALONE := tests/e2e/test_default_server.py
# Each takes the files of some lanes: see tests/support/lanes.py. Only the first needs both cores.
WORKERS := --tx popen \
	--tx popen//env:TEST_LANES=plain//env:OMP_NUM_THREADS=1 \
	--tx popen//env:TEST_LANES=patient//env:OMP_NUM_THREADS=1//env:EMPATHOS_THREADS=1
# Compiling every module again would double the time that the tests take to start.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo serve test test-alone test-together test-fast lint scenarios clients bench constraints
.NOTPARALLEL:

demo: .venv/serving
	$(BIN)/empathos demo

serve: .venv/serving
	$(BIN)/empathos serve

test: test-alone test-together

test-alone: .venv/developing
	$(BIN)/python -m pytest $(ALONE)

# Idle threads must not spin.
test-together: .venv/developing
	OMP_WAIT_POLICY=PASSIVE $(BIN)/python -m pytest $(WORKERS) --dist loadgroup \
		--no-loadscope-reorder --durations 25 --ignore $(ALONE)

# Those that need no model.
test-fast: .venv/developing
	$(BIN)/python -m pytest -n 2 --dist loadfile tests/unit

lint: .venv/developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python docs/tools/check_links.py

# All of them, where `make test` plays a few.
scenarios: .venv/serving
	$(BIN)/empathos simulate robot_bridge/simulator/scenarios --jobs 2 \
		--junit runs/scenarios/junit.xml --timelines runs/scenarios

# Real Pipecat, LiveKit Agents and OpenAI's JavaScript SDK talk to a server: see docs/openai.md.
CLIENTS ?= pipecat livekit browser
clients: .venv/serving $(CLIENTS:%=.clients/%/installed)
	PYTHONPATH=tests/support $(BIN)/python tests/clients/run.py $(CLIENTS)

.clients/browser/installed: tests/clients/browser/package.json
	mkdir -p $(@D)
	cp $< $(@D)
	npm install --prefix $(@D) --silent --ignore-scripts --no-audit --no-fund
	@touch $@

.clients/%/installed: tests/clients/%_bot/requirements.txt | .venv/serving
	@test -x $(BIN)/uv || $(INSTALL) -q uv
	$(BIN)/uv venv -q --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install -q --python $(@D) -r $<
	@touch $@

# FLAGS go to the race, whose Pipecat needs llama-server: see docs/speed.md.
bench: .venv/developing
	$(BIN)/python -m benchmarks.causal_step
	$(BIN)/python -m benchmarks.voice_step
	$(BIN)/empathos bench $(FLAGS)

# Pins whatever is installed. To upgrade a package, install it into .venv first.
constraints: .venv/developing
	$(BIN)/python -m pip freeze --exclude-editable --exclude uv | sed 's/+cpu$$//' > constraints.txt

.venv/serving: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	@echo "Installing into .venv, which takes a minute or two"
	@$(INSTALL) -q -e .
	@touch $@

# PyPI's torch for Linux brings gigabytes of CUDA, so a machine without a GPU gets the CPU build:
# from pip's own sources if they have it, or else from PyTorch's index.
.venv/developing: .venv/serving
	@if [ "$$(uname -s)" = Linux ] && ! nvidia-smi -L >/dev/null 2>&1; then \
		$(INSTALL) -q '$(TORCH)+cpu' 2>/dev/null || \
		$(INSTALL) -q '$(TORCH)+cpu' --extra-index-url https://download.pytorch.org/whl/cpu; \
	fi
	@$(INSTALL) -q -e '.[torch,dev]'
	@touch $@
