package manifest

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
)

// jsonString matches a string and, if it is a key, its colon.
var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"(?:\s*:)?`)

// parseJSON reads a run of JSON values. Each goes through the YAML parser, because encoding/json keeps no lines.
func parseJSON(text string) ([]*node, *syntaxError) {
	decoder := json.NewDecoder(strings.NewReader(text))
	var roots []*node
	for linesBefore := 0; ; {
		start := decoder.InputOffset()
		var value json.RawMessage
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return roots, nil
		} else if invalid, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, &syntaxError{1 + strings.Count(text[:invalid.Offset-1], "\n"), "invalid JSON: " + err.Error()}
		} else if err != nil {
			return nil, &syntaxError{1 + strings.Count(strings.TrimSpace(text), "\n"), "invalid JSON: the file ends too early"}
		}
		linesBefore += strings.Count(text[start:decoder.InputOffset()], "\n")
		parsed, invalid := parseYAML(jsonString.ReplaceAllStringFunc(string(value), yamlString), linesBefore-strings.Count(string(value), "\n"))
		if invalid != nil {
			return nil, invalid
		}
		roots = append(roots, parsed...)
	}
}

// yamlString rewrites a match of jsonString. The YAML parser refuses \/ and surrogate pairs, but knows Go's escapes.
// It also refuses a key that is long or has its colon on another line, unless "?" marks it.
func yamlString(match string) string {
	end := strings.LastIndex(match, `"`) + 1
	var text string
	_ = json.Unmarshal([]byte(match[:end]), &text) // The decoder has accepted it.
	if end == len(match) {
		return strconv.Quote(text)
	}
	return "? " + strconv.Quote(text) + match[end:]
}
