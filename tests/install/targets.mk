# The README's commands in a debootstrap of Debian 12. TARGETS="demo test" runs both.
.PHONY: test-fresh
test-fresh:
	@scripts/setup fresh
	tests/install/fresh $(TARGETS)
