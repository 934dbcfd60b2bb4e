package manifest

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// jsonParser exists because not all JSON is YAML: values may follow one another, and escapes differ.
type jsonParser struct {
	*json.Decoder
	text   string
	offset int
	line   int
}

// parseJSON reads a run of JSON values.
func parseJSON(text string) ([]*node, *syntaxError) {
	p := &jsonParser{Decoder: json.NewDecoder(strings.NewReader(text)), text: text, line: 1}
	p.UseNumber()
	var documents []*node
	for strings.TrimLeft(text[p.InputOffset():], " \t\n") != "" {
		document, err := p.value(0)
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return documents, nil
}

func (p *jsonParser) token() (json.Token, *syntaxError) {
	token, err := p.Token()
	offset := int(p.InputOffset())
	p.line += strings.Count(p.text[p.offset:offset], "\n")
	p.offset = offset
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, &syntaxError{p.line, "invalid JSON: the file ends too early"}
	case err != nil:
		return nil, &syntaxError{p.line, "invalid JSON: " + err.Error()}
	}
	return token, nil
}

func (p *jsonParser) value(depth int) (*node, *syntaxError) {
	if depth > maxDepth {
		return nil, tooDeep(p.line)
	}
	token, err := p.token()
	if err != nil {
		return nil, err
	}
	n := &node{kind: nullKind, line: p.line, value: token}
	switch token := token.(type) {
	case string:
		n.kind, n.text = stringKind, token
	case bool:
		n.kind, n.text = booleanKind, "false"
		if token {
			n.text = "true"
		}
	case json.Number:
		n.text = token.String()
		if integer, err := token.Int64(); err == nil {
			n.kind, n.value = integerKind, integer
		} else {
			float, _ := token.Float64() // Out of range gives an infinity, which setFloat handles.
			n.setFloat(float)
		}
	case json.Delim:
		n.kind, n.value = arrayKind, nil
		if token == '{' {
			n.kind = objectKind
		}
		return n, p.children(n, depth+1)
	}
	return n, nil
}

func (p *jsonParser) children(parent *node, depth int) *syntaxError {
	for p.More() {
		var key *node
		if parent.kind == objectKind {
			var err *syntaxError
			if key, err = p.value(depth); err != nil {
				return err
			}
		}
		child, err := p.value(depth)
		if err != nil {
			return err
		}
		if key != nil {
			child.key, child.line = key.text, key.line
		}
		parent.children = append(parent.children, child)
	}
	_, err := p.token()
	return err
}
