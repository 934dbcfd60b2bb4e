package manifest

import (
	"errors"
	"io"
	"iter"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// documents yields each YAML document with the number of lines before it. They are parsed one by one, so that a
// fault in one does not hide the rest.
func documents(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var start, end, linesBefore, lines int
		directive := false
		for line := range strings.Lines(text) {
			if rest, ok := strings.CutPrefix(line, "---"); ok && (rest == "" || strings.ContainsAny(rest[:1], " \t\n")) {
				// A directive belongs to the document that follows it.
				if !directive {
					if !yield(linesBefore, text[start:end]) {
						return
					}
					start, linesBefore = end, lines
				}
				directive = false
			}
			directive = directive || strings.HasPrefix(line, "%")
			end += len(line)
			lines++
		}
		yield(linesBefore, text[start:])
	}
}

func decodeYAML(text string) ([]*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var roots []*yaml.Node
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return roots, nil
		case err != nil:
			return nil, err
		}
		roots = append(roots, document.Content...)
	}
}

// parseYAML reads what documents yielded.
func parseYAML(text string, linesBefore int) ([]*node, *syntaxError) {
	roots, err := decodeYAML(text)
	if err != nil {
		fault := diagnose(text, err)
		fault.line += linesBefore
		return nil, fault
	}
	// Without aliases a document has fewer values than bytes. Honest ones stay far below ten times that.
	c := converter{linesBefore: linesBefore, values: 1000 + 10*len(text), bytes: len(text) + maxAliasedBytes}
	nodes := make([]*node, len(roots))
	for i, root := range roots {
		var fault *syntaxError
		if nodes[i], fault = c.convert(root, 0); fault != nil {
			return nil, fault
		}
	}
	return nodes, nil
}

// maxAliasedBytes bounds the text that aliases add to a document. They share one string here, but each gets its own
// copy when the object is decoded.
const maxAliasedBytes = 64 << 20

// converter expands aliases and merge keys.
type converter struct {
	linesBefore int
	// values and bytes are what the document may still expand to.
	values, bytes int
}

func (c *converter) convert(y *yaml.Node, depth int) (*node, *syntaxError) {
	n := &node{line: c.linesBefore + y.Line}
	if depth > maxDepth {
		return nil, tooDeep(n.line)
	}
	c.values--
	if c.bytes -= len(y.Value); c.values < 0 || c.bytes < 0 {
		return nil, &syntaxError{n.line, "YAML aliases expand this document to many times its size"}
	}
	switch y.Kind {
	case yaml.AliasNode:
		return c.convert(y.Alias, depth+1)
	case yaml.MappingNode:
		n.kind = objectKind
		return n, c.fields(n, y, depth+1)
	case yaml.SequenceNode, yaml.DocumentNode:
		n.kind = arrayKind
		for _, entry := range y.Content {
			child, err := c.convert(entry, depth+1)
			if err != nil {
				return nil, err
			}
			n.children = append(n.children, child)
		}
	case yaml.ScalarNode:
		n.setScalar(y)
	}
	return n, nil
}

func (c *converter) fields(n *node, y *yaml.Node, depth int) *syntaxError {
	var merged []*node
	for pair := range slices.Chunk(y.Content, 2) {
		key := pair[0]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			n.template = true
			continue
		}
		c.bytes -= len(key.Value)
		child, err := c.convert(pair[1], depth)
		switch {
		case err != nil:
			return err
		case key.ShortTag() != "!!merge":
			child.key, child.line = key.Value, c.linesBefore+pair[0].Line
			n.children = append(n.children, child)
		case child.kind == arrayKind:
			merged = append(merged, child.children...)
		default:
			merged = append(merged, child)
		}
	}
	return n.merge(merged)
}

// merge adds the fields that the object does not have yet.
func (n *node) merge(sources []*node) *syntaxError {
	if len(sources) == 0 {
		return nil
	}
	has := map[string]bool{}
	for _, child := range n.children {
		has[child.key] = true
	}
	for _, source := range sources {
		if source.kind != objectKind {
			return &syntaxError{source.line, "invalid YAML: << merges only maps"}
		}
		for _, child := range source.children {
			if !has[child.key] {
				has[child.key] = true
				n.children = append(n.children, child)
			}
		}
	}
	return nil
}

// oldBooleans are strings in YAML 1.2, but kubectl reads YAML 1.1.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

func (n *node) setScalar(y *yaml.Node) {
	n.kind, n.text, n.value = stringKind, y.Value, y.Value
	if boolean, ok := oldBooleans[y.Value]; ok && y.Style == 0 {
		n.kind, n.value = booleanKind, boolean
		return
	}
	var value any
	if tag := y.ShortTag(); tag == "!!str" || y.Decode(&value) != nil {
		return
	}
	switch value := value.(type) {
	case nil:
		n.kind, n.value = nullKind, nil
	case bool:
		n.kind, n.value = booleanKind, value
	case int:
		n.kind, n.value = integerKind, int64(value)
	case int64:
		n.kind, n.value = integerKind, value
	case uint64:
		n.setFloat(float64(value))
	case float64:
		n.setFloat(value)
	}
}

// setFloat types a number as it would be after a trip through JSON, where 2.0 is an integer.
func (n *node) setFloat(value float64) {
	switch {
	case math.IsNaN(value), math.IsInf(value, 0):
		n.kind, n.value = numberKind, float64(0)
	case value == math.Trunc(value) && math.Abs(value) < 1<<53:
		n.kind, n.value = integerKind, int64(value)
	default:
		n.kind, n.value = numberKind, value
	}
}
