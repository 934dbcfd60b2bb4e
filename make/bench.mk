# See docs/performance.md.

APPS ?= 30,1020,10200
HEAVY ?= 60,600
CHART ?=
BENCHFLAGS ?=
BASELINE ?=

.PHONY: bench bench-baseline

bench: build cluster-tools $(if $(BASELINE),bench-baseline) ## Measure rollouts, for an hour (APPS=30,1020 HEAVY=60 takes 10 minutes; CHART=PATH adds a real chart, BASELINE=COMMIT and FLUX_DIR rivals; BENCHFLAGS=-h lists more)
	go test -run='^$$' -bench=. -benchmem ./pkg/scheduler
	go build -o bin/bench ./integration/bench
	$(STRATA) bin/bench -apps=$(APPS) -heavy=$(HEAVY) -chart='$(CHART)' $(if $(BASELINE),-baseline=bin/baseline) $(BENCHFLAGS)

# Only the binary and the CRDs are kept, so that no search of the repository finds a second copy of the code.
bench-baseline:
	git cat-file -e '$(BASELINE)^{commit}'
	rm -rf bin/baseline && mkdir -p bin/baseline
	source=$$(mktemp -d) && trap 'rm -rf "$$source"' EXIT && git archive '$(BASELINE)' | tar -x -C "$$source" && \
	go build -C "$$source" -o '$(CURDIR)/bin/baseline/strata' ./cmd/strata && cp -R "$$source/config/crd" bin/baseline
