# See docs/performance.md.

APPS ?= 30,1020,10200
BENCHFLAGS ?=

.PHONY: bench

bench: build cluster-tools ## Measure rollouts, for 15 to 20 minutes (APPS=30,1020 takes 5; FLUX_DIR adds Flux; BENCHFLAGS=-h lists more)
	go test -run='^$$' -bench=. -benchmem ./pkg/scheduler
	go build -o bin/bench ./integration/bench
	$(STRATA) bin/bench -apps=$(APPS) $(BENCHFLAGS)
