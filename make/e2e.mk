# Strata on real Pods. See docs/e2e.md.

.PHONY: e2e e2e-build

E2E := bin/e2e
E2E_PLATFORM = linux/$(shell go env GOARCH)
# The upgrade of Strata starts from the last release, which is built once.
E2E_RELEASED = $(E2E)/released-$(lastword $(RELEASES))
E2E_NODE = $(if $(E2E_KUBECONFIG),,integration/e2e/node/run.sh)

e2e: e2e-build ## Run real Pods on a node of its own, as root, or on the disposable cluster of E2E_KUBECONFIG
	$(E2E_NODE) $(E2E)/e2e.test -test.v -test.timeout=20m -released=$(E2E_RELEASED) $(TESTFLAGS)

e2e-build: cluster-tools
	@$(if $(E2E_NODE),$(E2E_NODE) --check && make/tools.sh node)
	@make/tools.sh helm images
	rm -rf $(E2E)/dist
	$(MAKE) --no-print-directory dist DIST=$(E2E)/dist PLATFORMS=$(E2E_PLATFORM) IMAGE=localhost/strata
	[ -e $(E2E_RELEASED)/SHA256SUMS ] || { source=$$(mktemp -d) && trap 'rm -rf "$$source"' EXIT && \
	git archive $(lastword $(RELEASES)) | tar -x -C "$$source" && \
	$(MAKE) -C "$$source" dist DIST='$(CURDIR)/$(E2E_RELEASED)' PLATFORMS=$(E2E_PLATFORM) IMAGE=localhost/strata-released; }
	go build -o $(E2E)/webhook ./integration/e2e/webhook
	go test -c -vet=off -tags e2e -o $(E2E)/e2e.test ./integration/e2e
