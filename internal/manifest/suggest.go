package manifest

import "strings"

// closest returns the candidate that a word is most likely a misspelling of, or "" if none is near.
func closest(word string, candidates []string) string {
	word = strings.ToLower(word)
	best, least := "", min(1+len(word)/4, 4)+1
	for _, candidate := range candidates {
		if max(len(candidate)-len(word), len(word)-len(candidate)) >= least {
			continue
		}
		if d := distance(word, strings.ToLower(candidate)); d < least {
			best, least = candidate, d
		}
	}
	return best
}

// distance counts the insertions, deletions and substitutions that turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			substitution := diagonal
			if a[i] != b[j] {
				substitution++
			}
			diagonal = row[j+1]
			row[j+1] = min(substitution, row[j]+1, diagonal+1)
		}
	}
	return row[len(b)]
}
