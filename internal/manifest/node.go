package manifest

import (
	"fmt"
	"slices"
	"strconv"
)

// nodeKind is a JSON type, under the name that OpenAPI gives it.
type nodeKind string

const (
	nullKind    nodeKind = "null"
	stringKind  nodeKind = "string"
	booleanKind nodeKind = "boolean"
	integerKind nodeKind = "integer"
	numberKind  nodeKind = "number"
	arrayKind   nodeKind = "array"
	objectKind  nodeKind = "object"
)

// node is a value of a YAML or JSON document, typed as kubectl would type it.
type node struct {
	kind nodeKind
	// key is the value's name in its parent object.
	key string
	// line is that of the key, if there is one.
	line int
	// text is a scalar as it was written, and value is what it means.
	text  string
	value any
	// children are an object's fields or an array's entries. A key may repeat: the last one counts.
	children []*node
	// template is set for {{ ... }}, which YAML reads as an object.
	template bool
	// faulty is set once an error has been reported at the value.
	faulty bool
}

// get follows keys and indexes. It returns nil if there is no such value, and may be called on nil.
func (n *node) get(path ...string) *node {
	for _, step := range path {
		if n == nil {
			return nil
		}
		var found *node
		if n.kind == arrayKind {
			if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.children) {
				found = n.children[i]
			}
		} else {
			for _, child := range n.children {
				if child.key == step {
					found = child
				}
			}
		}
		n = found
	}
	return n
}

// textAt returns a scalar as it was written, or "" if there is none.
func (n *node) textAt(path ...string) string {
	if n = n.get(path...); n == nil || n.kind == nullKind {
		return ""
	}
	return n.text
}

// entries returns an array's entries, or nothing if the value is no array.
func (n *node) entries() []*node {
	if n == nil || n.kind != arrayKind {
		return nil
	}
	return n.children
}

// texts returns an object's fields as they were written. It may be called on nil.
func (n *node) texts() map[string]string {
	texts := map[string]string{}
	if n != nil {
		for _, child := range n.children {
			texts[child.key] = child.textAt()
		}
	}
	return texts
}

func (n *node) hasFault() bool { return n.faulty || slices.ContainsFunc(n.children, (*node).hasFault) }

// plain returns the value as encoding/json would hold it.
func (n *node) plain() any {
	if n.kind == arrayKind {
		list := make([]any, len(n.children))
		for i, child := range n.children {
			list[i] = child.plain()
		}
		return list
	}
	if n.kind == objectKind {
		object := make(map[string]any, len(n.children))
		for _, child := range n.children {
			object[child.key] = child.plain()
		}
		return object
	}
	return n.value
}

// syntaxError is a fault that keeps a whole document from being read.
type syntaxError struct {
	line    int
	message string
}

func (e *syntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.line, e.message) }

// maxDepth is far beyond any manifest, and keeps recursion over a document shallow.
const maxDepth = 200

func tooDeep(line int) *syntaxError {
	return &syntaxError{line, fmt.Sprintf("the document is nested more than %d levels deep, or refers to itself", maxDepth)}
}
