#!/usr/bin/env bash
# Fails if the exported Go API has changed incompatibly since one of the commits.
# Usage: make/apidiff.sh COMMIT...
set -euo pipefail
cd "$(dirname "$0")/.."

module=$(go list -m)
apidiff=$(readlink bin/tools/apidiff)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# export_api COMMIT FILE
export_api() (
	mkdir "$work/$1"
	git archive "$1" | tar -x -C "$work/$1"
	cd "$work/$1"
	# apidiff leaves out internal packages, but not programs, which nobody can import either.
	go list -f '{{if eq .Name "main"}}{{.Dir}}{{end}}' ./... | while read -r program; do rm "$program"/*.go; done
	# The name comes last, so that an interrupted export is repeated.
	"$apidiff" -m -w "$2.$$" "$module"
	mv "$2.$$" "$2"
)

for commit in "$@"; do
	if ! git cat-file -e "$commit^{commit}" 2>/dev/null && ! git fetch --quiet origin "$commit"; then
		echo "The released commit $commit is neither in this clone nor at its origin." >&2
		exit 1
	fi
	# The export data depends on the versions of apidiff and of Go.
	released=$(dirname "$apidiff")/../$commit-$(go env GOVERSION).api
	[[ -e $released ]] || export_api "$commit" "$released"
	# apidiff exits with 0 whatever it finds, and logs each package that it leaves out.
	changes=$("$apidiff" -m -incompatible "$released" "$module" 2>&1 | sed '/^Ignoring internal package/d') ||
		{ echo "$changes" >&2 && exit 1; }
	if [[ -n $changes ]]; then
		printf 'The Go API of the released commit %s is broken:\n%s\n' "$commit" "$changes" >&2
		exit 1
	fi
done
