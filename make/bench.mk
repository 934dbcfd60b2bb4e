# See docs/performance.md.

APPS ?= 30,1020
BENCHFLAGS ?=

.PHONY: bench

bench: build cluster-tools ## Measure rollouts (APPS=30,1020,10200; FLUX_DIR adds Flux; BENCHFLAGS=-h lists more)
	go build -o bin/bench ./integration/bench
	$(STRATA) bin/bench -apps=$(APPS) $(BENCHFLAGS)
	go test -run='^$$' -bench=. -benchmem ./pkg/scheduler
