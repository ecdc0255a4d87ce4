# CMake does the building. SANITIZE=1 uses a tree of its own, with ASan and UBSan.
BUILD := $(if $(SANITIZE),build/sanitize,build)
CONFIGURE := CMAKE_GENERATOR=Ninja cmake -S . -B $(BUILD) --log-level=WARNING \
	-DCLEW_SANITIZE=$(if $(SANITIZE),ON,OFF)
PYTHON := /usr/bin/python3

.PHONY: all with-tests setup install deb demo test lint format bench clean

all:
	@test -f $(BUILD)/cmake_install.cmake || $(CONFIGURE) || \
		{ echo "'make setup' installs or lists what the build needs." >&2; exit 1; }
	@cmake --build $(BUILD)

with-tests:
	@$(CONFIGURE) -DCLEW_TESTS=ON
	@cmake --build $(BUILD)

setup:
	@scripts/setup build

# It does not build, so that sudo leaves no file of root's for a later build to trip on.
install:
	@test -x $(BUILD)/stackclew || { echo "Run 'make' first." >&2; exit 1; }
	@cmake --install $(BUILD) $(if $(PREFIX),--prefix $(PREFIX))

deb:
	@scripts/setup build deb
	@$(MAKE) --no-print-directory all
	@cpack --config $(BUILD)/CPackConfig.cmake

demo: setup
	@$(MAKE) --no-print-directory all
	@scripts/demo

test:
	@scripts/setup build test
	@$(MAKE) --no-print-directory with-tests
	ctest --test-dir $(BUILD) --output-on-failure -j2
	CLEW_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest

lint:
	@scripts/setup build test lint
	@$(MAKE) --no-print-directory with-tests
	@scripts/lint
	@src/web/page/tools lint

format:
	@scripts/lint --fix
	@src/web/page/tools lint --fix

bench:
	@scripts/setup build test bench
	@$(MAKE) --no-print-directory with-tests
	@for area in $(or $(AREA),$(notdir $(patsubst %/run,%,$(wildcard bench/*/run)))); do \
		bench/$$area/run || exit; \
	done

clean:
	rm -rf build

# Targets for the heavy suites stand beside those suites.
-include tests/*/targets.mk
