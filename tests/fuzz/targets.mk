# Fuzzes each parser for DURATION seconds, or only those in TARGETS.
.PHONY: fuzz
fuzz:
	@scripts/setup build test
	@$(MAKE) --no-print-directory with-tests
	TARGETS="$(TARGETS)" tests/fuzz/run -max_total_time=$(or $(DURATION),60)
