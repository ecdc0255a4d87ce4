.PHONY: test-stepping
test-stepping: with-tests
	CLEW_STEP_ALL=1 CLEW_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest -s tests/unwind/test_stepping.py
