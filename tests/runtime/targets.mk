.PHONY: test-runtime-outside test-runtime-stress

# The stress of `make test` on more targets, with one seed after another for SECONDS on each.
test-runtime-stress:
	@scripts/setup build test
	@$(MAKE) --no-print-directory all
	STRESS_SECONDS=$(or $(SECONDS),60) $(PYTHON) -B -m pytest tests/runtime/test_stress.py

# GCC's, libc++abi's and LLVM libunwind's tests, from Debian's source packages. ARCHES picks some.
test-runtime-outside:
	@scripts/setup build test
	@$(MAKE) --no-print-directory all
	tests/runtime/fetch-outside build/outside
	PYTHONPATH=tests $(PYTHON) -B -m runtime.outside build/outside $(ARCHES)
