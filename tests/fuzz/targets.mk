# Fuzzes each corpus, or those in TARGETS, until QUIET_RUNS runs in a row reach no new edge.
.PHONY: fuzz
fuzz:
	@scripts/setup build test
	@$(MAKE) --no-print-directory with-tests
	TARGETS="$(TARGETS)" QUIET_RUNS=$(or $(QUIET_RUNS),100000) tests/fuzz/run
