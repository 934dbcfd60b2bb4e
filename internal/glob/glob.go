// Package glob matches names against patterns in which * stands for any run of characters.
//
// path.Match is not used because its other metacharacters make some patterns malformed, and a policy
// that silently matches nothing would let Apps start early.
package glob

import "strings"

// Match reports whether name matches pattern as a whole.
func Match(pattern, name string) bool {
	prefix, rest, wild := strings.Cut(pattern, "*")
	if !wild {
		return pattern == name
	}
	name, ok := strings.CutPrefix(name, prefix)
	for ok {
		var part string
		if part, rest, wild = strings.Cut(rest, "*"); !wild {
			return strings.HasSuffix(name, part)
		}
		_, name, ok = strings.Cut(name, part)
	}
	return false
}

// Index returns the position of the first pattern that name matches, or -1.
func Index(patterns []string, name string) int {
	for i, pattern := range patterns {
		if Match(pattern, name) {
			return i
		}
	}
	return -1
}
