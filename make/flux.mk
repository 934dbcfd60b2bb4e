.PHONY: test-flux

test-flux: build tools ## Run the scenarios against the real helm-controller and source-controller in FLUX_DIR
	@for program in helm-controller source-controller; do \
		[ -n "$(FLUX_DIR)" ] && [ -x "$(FLUX_DIR)/$$program" ] || \
			{ echo "Set FLUX_DIR to a folder that holds $$program: see docs/backends.md." >&2; exit 2; }; \
	done
	FLUX_DIR="$(abspath $(FLUX_DIR))" STRATA_TEST_BACKENDS=flux $(STRATA) $(GOTEST) ./integration/scenarios
