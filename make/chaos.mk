# The real controller under faults. See docs/chaos.md.

.PHONY: chaos chaos-short

SEED ?= 0
CHAOSFLAGS ?=
CHAOS = go build -o bin/chaos ./integration/chaos && $(STRATA) bin/chaos -seed=$(SEED)

chaos: build cluster-tools ## Kill the controller 100 times, among freezes, damage to the target and other faults, and judge the target (SEED repeats a run)
	$(CHAOS) $(CHAOSFLAGS)

chaos-short: build cluster-tools ## One install, upgrade and teardown under a few faults and some damage
	$(CHAOS) -kills=0 -upgrades=1 -faults=2 -damage=2 $(CHAOSFLAGS)
