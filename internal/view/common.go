package view

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"unicode"
)

// Fault identifies the cluster's cause, whichever other clusters have it.
func (c Cluster) Fault() string {
	shared, _ := c.split(c.Gist())
	sum := sha256.Sum256([]byte(strings.Join(shared, "\n")))
	return hex.EncodeToString(sum[:6])
}

// split cuts a text at what is the cluster's own: its names, its Pod, and words with digits, such as versions,
// addresses and ages. Each of own lies between two of shared.
func (c Cluster) split(text string) (shared, own []string) {
	names := []string{cmp.Or(c.Cause, &Step{}).Diagnosis.Object.Name, c.Name, c.Namespace}
	from := 0
	for i := 0; i < len(text); {
		n, isOwn := nextWord(text[i:], names)
		if isOwn {
			shared, own, from = append(shared, text[from:i]), append(own, text[i:i+n]), i+n
		}
		i += n
	}
	return append(shared, text[from:]), own
}

// nextWord returns the length of the name, word or other byte that the text begins with. Numbers with punctuation
// between them, as in 10.0.0.1:443, are one word.
func nextWord(text string, names []string) (n int, isOwn bool) {
	for _, name := range names {
		if rest, ok := strings.CutPrefix(text, name); ok && wordOf(rest) == "" {
			n = max(n, len(name))
		}
	}
	if n > 0 {
		return n, true
	}
	word := wordOf(text)
	if !hasDigit(word) {
		return max(len(word), 1), false
	}
	for n = len(word); n < len(text) && strings.ContainsRune(".:+-", rune(text[n])) && hasDigit(wordOf(text[n+1:])); {
		n += 1 + len(wordOf(text[n+1:]))
	}
	return n, true
}

func wordOf(text string) string {
	return text[:len(text)-len(strings.TrimLeftFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }))]
}

func hasDigit(word string) bool { return strings.ContainsFunc(word, unicode.IsDigit) }

// Common returns a text that is true of every cluster, with * where theirs differ. It is "*" if their wording does.
func (g Group) Common(textOf func(Cluster) string) string {
	text := textOf(g[0])
	if !slices.ContainsFunc(g, func(c Cluster) bool { return textOf(c) != text }) {
		return text
	}
	shared, own := g[0].split(text)
	for _, c := range g[1:] {
		otherShared, otherOwn := c.split(textOf(c))
		if !slices.Equal(shared, otherShared) {
			return "*"
		}
		for i := range own {
			if own[i] != otherOwn[i] {
				own[i] = "*"
			}
		}
	}
	for i := range own {
		shared[i] += own[i]
	}
	return strings.Join(shared, "")
}
