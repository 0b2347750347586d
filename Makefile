# The everyday commands. CMake and Ninja do the building.

BUILD ?= build
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
PYTEST_FLAGS ?=
BENCH_FLAGS ?=
VALIDATE_FLAGS ?=
FUZZERS ?= $(notdir $(wildcard fuzz/seeds/*))
FUZZ_SECONDS ?= 600
# PACKAGES=no leaves the system's packages alone.
PACKAGES ?= yes

TOOLS := .tools
VENV := $(TOOLS)/venv
PYTHON := $(VENV)/bin/python
WAYSTATION := $(BUILD)/waystation
JOBS := $(shell nproc)
need = $(if $(filter no,$(PACKAGES)),true,scripts/packages.sh $(1))
configure = cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS) $(1) >/dev/null

# The machine's own toolkit comes before a fetched one.
export PATH := $(PATH):/usr/local/cuda/bin:$(CURDIR)/$(TOOLS)/cuda/bin

.NOTPARALLEL:
.PHONY: all demo bench validate test test-pytorch test-python test-races test-slurm test-threads test-arm fuzz test-tools lint lint-tools format nvcc examples docs install package clean help

all: ## Build build/waystation
	@$(call need,build)
	@$(call configure)
	@cmake --build $(BUILD) --target waystation

demo: all ## Profile the bundled examples, with no CUDA toolkit
	@examples/demo.sh $(WAYSTATION)

test: test-tools ## Run the unit and end-to-end tests
	@$(call configure,-DWAYSTATION_TESTS=ON)
	@cmake --build $(BUILD)
	@cd $(BUILD) && ctest --parallel $(JOBS) --output-on-failure
	@WAYSTATION=$(WAYSTATION) $(PYTHON) -m pytest --numprocesses $(JOBS) $(PYTEST_FLAGS)

test-pytorch: all $(TOOLS)/frameworks/installed ## Test one training step of the pinned PyTorch (fetches several GB)
	@WAYSTATION=$(WAYSTATION) $(TOOLS)/frameworks/bin/python -m pytest -m heavy -k training_step

test-python: all $(TOOLS)/frameworks/installed $(TOOLS)/newest/installed ## Test the pinned PyTorch, Triton, Numba and CuPy, and the newest PyTorch and Triton (fetches several GB)
	@WAYSTATION=$(WAYSTATION) $(TOOLS)/frameworks/bin/python -m pytest -m heavy $(PYTEST_FLAGS)
	@$(TOOLS)/newest/bin/python -m pip install --quiet --disable-pip-version-check --upgrade \
	    --requirement scripts/requirements-newest.txt
	@WAYSTATION=$(WAYSTATION) $(TOOLS)/newest/bin/python -m pytest -m heavy \
	    -k 'not numba and not cupy' $(PYTEST_FLAGS)

test-races: test-tools ## Run whole programs with many threads under ThreadSanitizer
	@$(call configure,-DWAYSTATION_TESTS=ON)
	@cmake --build $(BUILD) --target cuda_races
	@WAYSTATION=$(WAYSTATION) $(PYTHON) -m pytest -m races $(PYTEST_FLAGS)

test-slurm: all nvcc $(TOOLS)/slurm/installed ## Test sweeps on a Slurm of one node, which runs only meanwhile
	@WAYSTATION=$(WAYSTATION) scripts/with-slurm.sh $(TOOLS)/slurm $(BUILD)/slurm \
	    $(PYTHON) -m pytest -m slurm $(PYTEST_FLAGS)

test-threads: ## Run the threaded unit tests under ThreadSanitizer
	@$(call need,build test)
	@cmake -S . -B build-threads -G Ninja -DWAYSTATION_TESTS=ON -DWAYSTATION_SANITIZE=thread \
	    $(CMAKE_FLAGS) >/dev/null
	@cmake --build build-threads --target test_engine test_executor test_untimed
	@cd build-threads/unit && ./test_engine && ./test_executor && ./test_untimed

test-arm: $(TOOLS)/arm64/installed ## Cross-compile the unit tests for aarch64, and run them under QEMU
	@$(call need,build arm)
	@cmake -S . -B build-arm -G Ninja -DWAYSTATION_TESTS=ON $(CMAKE_FLAGS) \
	    --no-warn-unused-cli -DCMAKE_TOOLCHAIN_FILE=cmake/aarch64.cmake >/dev/null
	@cmake --build build-arm
	@cd build-arm && ctest --parallel $(JOBS) --output-on-failure

fuzz: ## Fuzz each of FUZZERS for FUZZ_SECONDS, with libFuzzer under ASan and UBSan
	@$(call need,build fuzz)
	@CC=clang cmake -S . -B build-fuzz -G Ninja -DWAYSTATION_FUZZ=ON \
	    -DWAYSTATION_SANITIZE=address,undefined >/dev/null
	@cmake --build build-fuzz --target fuzzers
	@for name in $(FUZZERS); do \
	    mkdir -p build-fuzz/corpus/$$name && \
	    build-fuzz/fuzz/fuzz_$$name -max_total_time=$(FUZZ_SECONDS) -timeout=120 \
	        -artifact_prefix=build-fuzz/$$name- build-fuzz/corpus/$$name fuzz/seeds/$$name || exit; \
	done

validate: all nvcc ## Compare the model with the recorded counters (VALIDATE_FLAGS=--help)
	@$(PYTHON) bench/validate.py $(WAYSTATION) $(VALIDATE_FLAGS)

bench: all nvcc ## Measure speed and memory against the targets (BENCH_FLAGS=--help)
	@$(PYTHON) bench/speed.py $(WAYSTATION) $(BENCH_FLAGS)

lint: lint-tools ## Check formatting and run the linters
	@$(call configure,-DWAYSTATION_TESTS=ON)
	@$(PYTHON) scripts/lint.py $(BUILD)

format: lint-tools ## Format the sources
	@$(PYTHON) scripts/lint.py --format $(BUILD)

nvcc: $(VENV)/installed ## Fetch nvcc into .tools/, unless the machine has one
	@command -v nvcc >/dev/null || { $(call need,nvcc) && echo "Fetching nvcc" && \
	    scripts/fetch-nvcc.sh $(PYTHON) $(TOOLS)/cuda; }

examples: nvcc ## Compile the examples' checked-in PTX again
	@for source in $(patsubst %.ptx,%.cu,$(wildcard examples/*.ptx)); do \
	    nvcc -O2 -lineinfo -arch=sm_89 -ptx $$source -o - | \
	        sed 's|"$(CURDIR)/|"|' >$${source%.cu}.ptx || exit; \
	done

docs: all nvcc $(TOOLS)/frameworks/installed ## Run the manual's examples again, and paste in their output (fetches several GB)
	@$(PYTHON) scripts/doc_examples.py $(WAYSTATION)
	@PATH="$(CURDIR)/$(TOOLS)/frameworks/bin:$$PATH" TRITON_ALWAYS_COMPILE=1 \
	    $(PYTHON) scripts/doc_examples.py $(WAYSTATION) docs/pytorch-tutorial.md

install: all ## Install under PREFIX, as a tree that can be moved
	@cmake --build $(BUILD)
	@cmake --install $(BUILD) --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))" --strip

package: all ## Make a .deb and a tarball in build/
	@$(call need,package)
	@cd $(BUILD) && cpack

clean: ## Remove what was built
	rm -rf $(BUILD)

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 12

test-tools:
	@$(call need,build nvcc test package)
	@$(MAKE) --no-print-directory nvcc

lint-tools:
	@$(call need,build nvcc test lint)
	@$(MAKE) --no-print-directory $(VENV)/installed

$(TOOLS)/arm64/installed: scripts/fetch-arm64.sh
	@scripts/fetch-arm64.sh $(@D)
	@touch $@

$(TOOLS)/slurm/installed: scripts/fetch-slurm.sh
	@scripts/fetch-slurm.sh $(@D)
	@touch $@

$(VENV)/installed: scripts/requirements.txt
$(TOOLS)/frameworks/installed: scripts/requirements-frameworks.txt
$(TOOLS)/newest/installed: scripts/requirements-newest.txt
$(VENV)/installed $(TOOLS)/frameworks/installed $(TOOLS)/newest/installed:
	@$(call need,nvcc)
	@echo "Installing Python packages into $(@D)"
	@python3 -m venv --clear $(@D)
	@$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@
