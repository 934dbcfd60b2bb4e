package manifest

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const byteOrderMark = "\uFEFF"

// lineEnds also drops the byte order marks that joining files leaves at the starts of lines.
var lineEnds = strings.NewReplacer("\r\n"+byteOrderMark, "\n", "\n"+byteOrderMark, "\n", "\r\n", "\n", "\r", "\n")

// decodeText returns a file's content as UTF-8 with plain line feeds.
func decodeText(content []byte) (string, *syntaxError) {
	if wide := wideEncoding(content); wide != nil {
		decoded, err := wide.NewDecoder().Bytes(content)
		if err != nil {
			return "", &syntaxError{1, fmt.Sprintf("the file is not valid %s: %v", wide, err)}
		}
		content = decoded
	}
	text := lineEnds.Replace(strings.TrimPrefix(string(content), byteOrderMark))
	if utf8.ValidString(text) && !strings.Contains(text, "\x00") {
		return text, nil
	}
	line := 1
	for content := range strings.Lines(text) {
		if !utf8.ValidString(content) || strings.Contains(content, "\x00") {
			break
		}
		line++
	}
	return "", &syntaxError{line, "this is not UTF-8 or UTF-16 text; save the file as UTF-8"}
}

// wideEncoding tells UTF-16 and UTF-32 by their byte order mark, or by the zeros around a first ASCII character.
func wideEncoding(b []byte) encoding.Encoding {
	switch {
	case len(b) < 2:
		return nil
	case bytes.HasPrefix(b, []byte{0, 0}):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case bytes.HasPrefix(b, []byte{0xff, 0xfe, 0, 0}), bytes.HasPrefix(b[1:], []byte{0, 0, 0}):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case bytes.HasPrefix(b, []byte{0xfe, 0xff}), b[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(b, []byte{0xff, 0xfe}), b[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	return nil
}
