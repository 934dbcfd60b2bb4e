package glob_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"strata.dev/strata/internal/glob"
)

func FuzzMatch(f *testing.F) {
	for _, pattern := range []string{"", "*", "a", "a*", "*a", "a*a", "*-crd*", "a**b", "a?", "[a]", "ab*ba"} {
		for _, name := range []string{"", "a", "aa", "ab", "aba", "x-crds", "[a]"} {
			f.Add(pattern, name)
		}
	}
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if !utf8.ValidString(pattern) || !utf8.ValidString(name) {
			t.Skip()
		}
		oracle, err := regexp.Compile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		if err != nil {
			t.Skip()
		}
		if got, want := glob.Match(pattern, name), oracle.MatchString(name); got != want {
			t.Errorf("Match(%q, %q) = %t, want %t", pattern, name, got, want)
		}
	})
}
