// Package safeyaml vets YAML that others wrote, before a decoder expands it.
//
// The decoders' own defence counts the nodes that aliases yield, not their bytes, so one long string
// with many aliases passes it and then fills the memory on its way to JSON.
package safeyaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxTokens bounds the parse tree, which takes some 200 bytes a node. One MiB of JSON has fewer.
const maxTokens = 600_000

// ErrTooLarge marks YAML that would take too much memory to decode.
var ErrTooLarge = errors.New("too large")

// Check returns roughly how many bytes text holds with its aliases expanded, and refuses more than limit.
// It does not promise that text is valid. Its errors never quote text.
func Check(text []byte, limit int) (int, error) {
	if len(text) > limit {
		return 0, fmt.Errorf("%w: the YAML is longer than %s", ErrTooLarge, Size(limit))
	}
	if tokens(text) > maxTokens {
		return 0, fmt.Errorf("%w: the YAML has more than %d elements", ErrTooLarge, maxTokens)
	}
	if bytes.IndexByte(text, '&') < 0 || bytes.IndexByte(text, '*') < 0 {
		return len(text), nil
	}
	m := measure{limit: limit, anchors: map[*yaml.Node]int{}}
	total := 0
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return max(total, len(text)), nil
		} else if err != nil {
			return 0, Sanitise(err)
		}
		if total += m.size(&document); total > limit {
			return 0, fmt.Errorf("%w: the YAML's aliases expand to more than %s", ErrTooLarge, Size(limit))
		}
	}
}

// tokens counts the characters that can begin a node.
func tokens(text []byte) int {
	n := 0
	for i, c := range text {
		switch c {
		case ',', ':', '[', '{', '?':
			n++
		case '-':
			if i+1 < len(text) && (text[i+1] <= ' ' || text[i+1] > '~') {
				n++
			}
		}
	}
	return n
}

type measure struct {
	limit   int
	anchors map[*yaml.Node]int
}

// size returns the expanded size of node, or anything above the limit. It visits each node once.
func (m measure) size(node *yaml.Node) int {
	if node.Kind == yaml.AliasNode {
		if size, complete := m.anchors[node.Alias]; complete {
			return size
		}
		// An alias inside its own anchor has no end.
		return m.limit + 1
	}
	size := len(node.Value) + 1
	for _, child := range node.Content {
		if size += m.size(child); size > m.limit {
			break
		}
	}
	if node.Anchor != "" {
		m.anchors[node] = size
	}
	return size
}

var (
	// The scanner's and parser's complaints are fixed sentences. Only the decoder's quote the input.
	syntaxError = regexp.MustCompile(`^yaml: (line \d+: )?((did not find|found|could not find|mapping (keys|values)|` +
		`block sequence|control characters|invalid (leading|trailing|length|Unicode)|incomplete UTF|exceeded max) [^\n]*)$`)
	lineNumber = regexp.MustCompile(`^yaml: unmarshal errors:\s+(line \d+: )`)
)

// Sanitise turns a YAML decoder's error into one that gives the line and the cause, but none of the input.
func Sanitise(err error) error {
	text := err.Error()
	if match := syntaxError.FindStringSubmatch(text); match != nil {
		return fmt.Errorf("invalid YAML: %s%s", match[1], match[2])
	}
	if match := lineNumber.FindStringSubmatch(text); match != nil {
		return fmt.Errorf("invalid YAML: %sa value has the wrong type", match[1])
	}
	switch {
	case strings.HasPrefix(text, "yaml: unknown anchor"):
		return errors.New("invalid YAML: an alias has no anchor; quote values that begin with *")
	case strings.HasPrefix(text, "yaml: invalid map key"):
		return errors.New("invalid YAML: a key is a map or a list; is a {{ template }} left unrendered?")
	case strings.HasPrefix(text, "yaml: document contains excessive aliasing"):
		return fmt.Errorf("%w: the YAML's aliases expand too far", ErrTooLarge)
	}
	return errors.New("invalid YAML: a tag, an anchor or a merge key does not fit its value")
}

// Size spells a limit.
func Size(n int) string {
	if n >= 1<<20 {
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%d bytes", n)
}
