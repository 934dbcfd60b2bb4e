package text_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"

	"strata.dev/strata/internal/text"
)

func TestAShortenedMessageKeepsItsSubjectAndItsCause(t *testing.T) {
	g := NewWithT(t)
	short := text.ForStatus(`Job "a" is invalid: ` + strings.Repeat("é", 5000) + ": field is immutable")
	g.Expect(short).To(And(HavePrefix(`Job "a" is invalid`), HaveSuffix("field is immutable"), ContainSubstring("…")))
	g.Expect(len(short)).To(BeNumerically("<=", 2000))
	g.Expect(utf8.ValidString(short)).To(BeTrue())
	g.Expect(text.ForStatus(short)).To(Equal(short))
}
