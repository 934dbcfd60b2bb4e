package manifest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// closest returns the candidate that a word is most likely a misspelling of, or "" if none is near.
func closest(word string, candidates []string) string {
	word = strings.ToLower(word)
	best, least := "", min(1+len(word)/4, 4)+1
	for _, candidate := range candidates {
		if max(len(candidate)-len(word), len(word)-len(candidate)) >= least {
			continue
		}
		if d := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); d < least {
			best, least = candidate, d
		}
	}
	return best
}
