# Each job beyond these has a file in make/. See docs/development.md.

.DEFAULT_GOAL := help
SHELL := bash

# One set of flags for builds, tests and linters, so that they share one build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(filter-out -trimpath,$(shell go env GOFLAGS)) -trimpath
export PATH := $(CURDIR)/bin/tools:$(PATH)

PACKAGES ?= ./...
TESTFLAGS ?=
# Tests run the binary as a process, so go test's cache would not notice a change to it. `make verify` vets.
GOTEST = go test -count=1 -vet=off -timeout=30m $(TESTFLAGS)
STRATA = STRATA_BINARY=$(CURDIR)/bin/strata

GENERATED := api config helm

.PHONY: help build test test-race generate verify lint demo tools cluster-tools clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/strata
	go build -o bin/strata ./cmd/strata

demo: build cluster-tools ## Bring up examples/bootstrap and upgrade examples/fleet on a local cluster (KEEP=1 keeps it running, POLICIES=0 shows it fail)
	go build -o bin/demo ./integration/demo
	@$(STRATA) bin/demo -keep=$(or $(KEEP),0) -policies=$(or $(POLICIES),1)

test: build tools ## Run all tests (PACKAGES and TESTFLAGS narrow them)
	$(STRATA) $(GOTEST) $(PACKAGES)

RACE_PACKAGES ?= ./controllers/internal/... ./internal/fence ./internal/watches ./pkg/catalog ./pkg/fluxwatch ./pkg/health ./pkg/target
RACE_SCENARIOS ?= InOrder|AtOnce|Revert|Supersede|Unreachable|Uninstall|CRDMoves

# The tests of oversized input bound what is allocated, which the race detector multiplies. `make test` runs them.
test-race: tools ## Run the concurrent packages, and some scenarios' controller, under the race detector
	CGO_ENABLED=1 $(GOTEST) -race -skip=Oversized $(RACE_PACKAGES)
	CGO_ENABLED=1 go build -race -o bin/strata-race ./cmd/strata
	STRATA_BINARY=$(CURDIR)/bin/strata-race $(GOTEST) -parallel=6 -run='$(RACE_SCENARIOS)' ./integration/scenarios

generate: ## Regenerate the deep copies, the CRDs and the manifests
	go tool controller-gen object crd paths=./api/... output:crd:dir=config/crd
	$(MAKE) --no-print-directory manifests

verify: ## Check that generated files and go.mod are current, and run go vet
	@before=$$(mktemp -d) && trap 'rm -rf "$$before"' EXIT && cp -R $(GENERATED) "$$before" && \
	$(MAKE) --no-print-directory generate && \
	for folder in $(GENERATED); do \
		diff -ru "$$before/$$folder" "$$folder" || { echo "Generated files were out of date: commit them." >&2; exit 1; }; \
	done
	go mod tidy -diff
	go vet -tags e2e ./...

# golangci-lint caches findings by the files' content but with their paths. Those of another checkout would match
# no exclusion and no nolint comment, so each checkout has a cache of its own.
LINT_CACHE = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/strata/lint-$(firstword $(shell pwd | cksum))

lint: ## Run golangci-lint
	@make/tools.sh golangci-lint
	GOLANGCI_LINT_CACHE='$(LINT_CACHE)' golangci-lint run $(PACKAGES)

cluster-tools:
	@make/tools.sh cluster

tools: cluster-tools ## Install the programs that the tests need, as links in bin/tools
	@make/tools.sh helm kustomize chromium promtool

clean: ## Remove what was built
	rm -rf bin dist

include make/*.mk
