.PHONY: fuzz

FUZZTIME ?= 1m

# go test fuzzes only one target at a time.
fuzz: cluster-tools ## Run each fuzzer for FUZZTIME
	@grep -rEo --include='*_test.go' '^func Fuzz[A-Za-z]+' internal pkg | while IFS=': ' read -r file _ name; do \
		echo "$$name"; go test -vet=off -run='^$$' -fuzz="^$$name\$$" -fuzztime=$(FUZZTIME) "./$${file%/*}" || exit; \
	done
