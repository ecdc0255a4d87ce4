# Opens exports in speedscope and the Firefox Profiler. The latter needs Node 24 on PATH.
.PHONY: test-viewers
test-viewers:
	@scripts/setup build test
	@$(MAKE) --no-print-directory with-tests
	npm --prefix tests/formats/viewers ci --ignore-scripts --no-audit --no-fund --loglevel=error
	CLEW_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest tests/formats/viewers/check_viewers.py
