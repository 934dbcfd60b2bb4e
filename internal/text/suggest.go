package text

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Close returns the candidates that a word may be a misspelling of, the nearest first.
func Close(word string, candidates []string) (near []string) {
	word = strings.ToLower(word)
	limit, distances := min(1+len(word)/4, 4), map[string]int{}
	for _, candidate := range candidates {
		if max(len(candidate)-len(word), len(word)-len(candidate)) > limit {
			continue
		}
		if d := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); d <= limit {
			near, distances[candidate] = append(near, candidate), d
		}
	}
	slices.SortStableFunc(near, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	return near
}

// Closest returns the first of Close, or "" if there is none.
func Closest(word string, candidates []string) string { return cmp.Or(Close(word, candidates)...) }
