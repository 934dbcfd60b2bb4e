package catalog

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"
)

func parseText(text string, pieceSize int) (*index, error) {
	return parseIndex(strings.NewReader(text), pieceSize)
}

func inUTF16(text string) string {
	encoded, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text) // Any valid UTF-8 can be encoded.
	return encoded
}

const helmIndex = `apiVersion: v1
entries:
  db:
  - annotations:
      changes: |
        - version: 9.9.9
        web:
    description: a long text
      - that goes on
    digest: abc
    urls:
    - db-1.10.tgz
    - second.tgz
    version: 1.10
# a comment

  - urls:
    - db-2.tgz
    version: "2.0.0"
  none: []
  "web":
    -
      version: 1.0.0
      urls: [web-1.tgz]
    - null
    - version: [malformed]
    - {version: 2.0.0, urls: [web-2.tgz]}
generated: "2020-01-02T03:04:05Z"
other:
  web:
  - version: 9.9.9
  - version: 9.9.8
`

const jsonIndex = ` { "generated": "x", "serverInfo": {"entries": 1}, "entries": {
"db": [{"version": "1.10", "digest": "abc", "urls": ["db-1.10.tgz", "second.tgz"]}, {"version": "2.0.0", "urls": ["db-2.tgz"]}],
"none": null,
"web": [{"version": "1.0.0", "urls": ["web-1.tgz"]}, null, {"version": []}, {"version": "2.0.0", "urls": ["web-2.tgz"]}]}}`

func TestParseIndex(t *testing.T) {
	want := map[string][]entry{
		"db":  {{"1.10", "db-1.10.tgz", "abc"}, {"2.0.0", "db-2.tgz", ""}},
		"web": {{"1.0.0", "web-1.tgz", ""}, {"2.0.0", "web-2.tgz", ""}},
	}
	for name, text := range map[string]string{
		"YAML": helmIndex, "BOM and CRLF": "\ufeff---\r\n" + strings.ReplaceAll(helmIndex, "\n", "\r\n"), "JSON": jsonIndex,
		"UTF-16": inUTF16(helmIndex), "JSON in UTF-16": inUTF16(jsonIndex),
	} {
		for pieceSize := range len(text) + 1 {
			parsed, err := parseText(text, pieceSize)
			NewWithT(t).Expect(err).NotTo(HaveOccurred(), "%s in pieces of %d", name, pieceSize)
			NewWithT(t).Expect(parsed.charts).To(Equal(want), "%s in pieces of %d", name, pieceSize)
		}
	}
}

func TestIndexWithAnchors(t *testing.T) {
	parsed, err := parseText("entries:\n  a:\n  - &id {version: 1.0.0}\n  b:\n  - *id\n", indexPiece)
	NewWithT(t).Expect(parsed.charts, err).To(HaveKeyWithValue("b", []entry{{version: "1.0.0"}}))
}

func TestDamagedIndexIsNotTakenForAShortOne(t *testing.T) {
	for _, text := range []string{"", "Not found", jsonIndex[:len(jsonIndex)-1], jsonIndex[:150], "entries:\n  a:\n  - version: 'open"} {
		_, err := parseText(text, indexPiece)
		NewWithT(t).Expect(err).To(HaveOccurred(), text)
	}
}

func largeIndex(size int) string {
	var text strings.Builder
	text.WriteString("apiVersion: v1\nentries:\n  web:\n")
	for i := 0; text.Len() < size; i++ {
		fmt.Fprintf(&text, "  - description: %s\n    digest: %064d\n    name: web\n    urls:\n    - web-1.0.%[2]d.tgz\n    version: 1.0.%[2]d\n",
			strings.Repeat("words ", 80), i)
	}
	return text.String()
}

func TestLargeIndexIsParsedInPieces(t *testing.T) {
	text := largeIndex(maxIndexPiece + indexPiece)
	repository := serveVersions(t)
	repository.SetFile("index.yaml", []byte(text))
	NewWithT(t).Expect(testCache().Resolve(t.Context(), sourceOf(repository.URL), "web", "*", "")).
		To(Equal(fmt.Sprint("1.0.", strings.Count(text, "version:")-1)))
}

func TestHugeIndexHoldsUpNoSmallerOne(t *testing.T) {
	g := NewWithT(t)
	repository, c := serveVersions(t), testCache()
	repository.SetFile("index.yaml", []byte(largeIndex(2<<20)))
	done, err := c.parsing.acquire(t.Context(), maxIndex)
	g.Expect(err).NotTo(HaveOccurred())
	defer done()
	g.Expect(c.Resolve(t.Context(), sourceOf(repository.URL), "web", "<=1.0.5", "")).To(Equal("1.0.5"))
}

func BenchmarkParseIndex(b *testing.B) {
	text := largeIndex(16 << 20)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if _, err := parseText(text, indexPiece); err != nil {
			b.Fatal(err)
		}
	}
}

func FuzzIndex(f *testing.F) {
	f.Add(helmIndex, uint8(0))
	f.Add(jsonIndex, uint8(0))
	f.Add("entries:\n  a: &a\n  - version: 1\n  b: *a\n", uint8(200))
	f.Fuzz(func(t *testing.T, text string, pieceSize uint8) {
		parsed, err := parseText(text, int(pieceSize))
		if err != nil {
			return
		}
		for _, entries := range parsed.charts {
			for _, e := range entries {
				if found, ok := exact(entries, e.version); !ok || found.version != e.version {
					t.Errorf("version %q is listed, but asking for it gives %q", e.version, found.version)
				}
			}
		}
	})
}
