# A thin front for CMake. `make` only builds; the other targets first install what they lack.
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
FUZZ_SECONDS ?= 60

# scripts/setup.sh puts here what the system does not provide.
TOOLS := $(CURDIR)/.toolchain
export PATH := $(TOOLS)/python/bin:$(TOOLS)/cuda/bin:$(PATH):$(TOOLS)/cuda-nvdisasm/bin
MAKEFLAGS += --no-print-directory

# `env` finds a tool on the PATH above, which make itself does not consult.
CONFIGURE = env cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_FLAGS)
COMPILE = env cmake --build $(BUILD) --parallel $(JOBS)
PYTHON = -DPython3_EXECUTABLE="$$(command -v python3)"

.PHONY: all setup demo test test-accuracy test-gpu bench fuzz lint install package clean

all:
	@test -f $(BUILD)/compile_commands.json -a -z "$(CMAKE_FLAGS)" || $(CONFIGURE)
	@$(COMPILE)

setup:
	@scripts/setup.sh build

demo: setup
	@$(MAKE) all
	$(BUILD)/warplint run examples/demo.cu

test:
	@scripts/setup.sh build test
	@$(CONFIGURE) $(PYTHON)
	@$(COMPILE) --target all unit_tests
	env ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure
	@grep -h '^SKIPPED' $(BUILD)/Testing/Temporary/LastTest.log || true

test-accuracy:
	@scripts/setup.sh build test
	@$(MAKE) all
	WARPLINT=$(BUILD)/warplint python3 -m pytest -q --forbid-skips -m too_slow_if_sanitized tests/e2e

test-gpu:
	@scripts/setup.sh build test
	@$(MAKE) all
	WARPLINT=$(BUILD)/warplint python3 -m pytest -q -rs tests/e2e/test_gpu*.py

bench:
	@scripts/setup.sh build bench
	@$(MAKE) all
	env python3 bench/run.py $(BUILD)/warplint
	env python3 bench/commands.py $(BUILD)/warplint

fuzz:
	@scripts/setup.sh build fuzz
	@$(MAKE) all
	scripts/fuzz.sh $(BUILD)/warplint $(FUZZ_SECONDS) $(FUZZERS)

lint:
	@scripts/setup.sh build test lint
	@$(CONFIGURE) $(PYTHON)
	scripts/lint.sh $(BUILD)

install: all
	env cmake --install $(BUILD) $(if $(PREFIX),--prefix "$(PREFIX)")

package: all
	env cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)

clean:
	rm -rf $(BUILD)
