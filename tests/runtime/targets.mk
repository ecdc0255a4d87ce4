.PHONY: test-runtime-outside

# GCC's, libc++abi's and LLVM libunwind's tests, from Debian's source packages. ARCHES picks some.
test-runtime-outside:
	@scripts/setup build test
	@$(MAKE) --no-print-directory all
	tests/runtime/fetch-outside build/outside
	PYTHONPATH=tests $(PYTHON) -B -m runtime.outside build/outside $(ARCHES)
