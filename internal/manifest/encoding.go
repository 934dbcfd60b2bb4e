package manifest

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\uFEFF"

// lineEnds also drops the byte order marks that joining files leaves at the starts of lines.
var lineEnds = strings.NewReplacer("\r\n"+byteOrderMark, "\n", "\n"+byteOrderMark, "\n", "\r\n", "\n", "\r", "\n")

// decodeText returns a file's content as UTF-8 with plain line feeds.
func decodeText(content []byte) (string, *syntaxError) {
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	text := lineEnds.Replace(string(content))
	for i, line := range strings.Split(text, "\n") {
		if err != nil || !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", &syntaxError{i + 1, "this is not UTF-8 text, nor UTF-16 with a byte order mark; save the file as UTF-8"}
		}
	}
	return text, nil
}
