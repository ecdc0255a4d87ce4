# Decodes what is pushed with OpenTelemetry's own schema, which conda-forge packages and Debian does not.
# Then tries the systemd unit's capabilities in a guest.
.PHONY: test-fleet
test-fleet:
	@scripts/setup build test
	@$(MAKE) --no-print-directory with-tests
	micromamba create -q -y -p $(abspath $(BUILD))/otlp -c conda-forge --no-deps opentelemetry-proto=1.45.1
	CLEW_OTLP_SCHEMA=$(abspath $(BUILD))/otlp CLEW_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest \
		tests/fleet/test_push.py -k 'every_sample or whose or partial_success'
	CLEW_BUILD=$(abspath $(BUILD)) $(PYTHON) -B -m pytest tests/fleet/check_service.py
