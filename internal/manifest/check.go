package manifest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/appset"
	"strata.dev/strata/internal/text"
)

// checker holds one object against its schema.
type checker struct {
	file     string
	subject  string
	schema   *schema
	problems *Problems
	// replaces is set for an AppSet, whose entries may hold its placeholders, and patch while a merge patch is checked.
	replaces, patch bool
}

func (c *checker) errorf(n *node, format string, args ...any) {
	n.faulty = true
	c.problems.Errorf(Position{c.file, n.line}, "%s: %s", c.subject, fmt.Sprintf(format, args...))
}

// checkRoot reports the object's faults, and returns the content that can be decoded.
func (c *checker) checkRoot(root *node) map[string]any {
	// Annotations may hold templates for other tools, but this one is Strata's to read.
	if n := root.get("metadata", "annotations", appv1.DependsOnAnnotation); n != nil && !n.template && templateIn(n) != "" {
		c.errorf(n, "the depends-on annotation holds an %s", unrendered(templateIn(n)))
	}
	for _, rule := range c.schema.Rules {
		if !rules[rule.Rule](root) {
			c.errorf(root, "%s", rule.Message)
		}
	}
	return c.object(root, c.schema, "")
}

// templateIn returns the template or placeholder that a value holds, or "".
func templateIn(n *node) string {
	if n.template {
		return "{{ ... }}"
	}
	if !strings.ContainsAny(n.text, "{$<") {
		return ""
	}
	return placeholder.FindString(n.text)
}

// check returns the value to keep, or nil.
func (c *checker) check(n *node, s *schema, path string) any {
	if s.ignored || n.kind == nullKind {
		return nil
	}
	// What such a string must look like can be told only for each cluster.
	if c.replaces && s.Type == stringKind && appset.Placeholder.MatchString(n.text) && !placeholder.MatchString(appset.Placeholder.ReplaceAllString(n.text, "")) {
		return n.value
	}
	if found := templateIn(n); found != "" && (n.template || !s.prose) {
		c.errorf(n, "%s holds an %s", path, unrendered(found))
		if s.Type != stringKind {
			return nil
		}
		return n.value
	}
	if n.kind != s.Type && (!s.IntOrString || n.kind != integerKind && n.kind != stringKind) {
		return c.wrongType(n, s, path)
	}
	before := len(*c.problems)
	value := n.value
	switch n.kind {
	case objectKind:
		value = c.object(n, s, path)
	case arrayKind:
		value = c.array(n, s, path)
	case stringKind:
		c.text(n, s, path)
	case integerKind:
		c.integer(n, s, path)
	case nullKind, booleanKind, numberKind:
	}
	for _, rule := range s.Rules {
		if holds := rules[rule.Rule]; holds != nil && len(*c.problems) == before && !holds(n) {
			c.errorf(n, "%s: %s", path, rule.Message)
		}
	}
	if n.kind != objectKind && n.faulty {
		return nil
	}
	return value
}

var kindNames = map[nodeKind]string{
	nullKind: "empty", stringKind: "a string", booleanKind: "true or false", integerKind: "a whole number",
	numberKind: "a fraction", arrayKind: "a list", objectKind: "a map", "": "a whole number or a percentage",
}

func (c *checker) wrongType(n *node, s *schema, path string) any {
	switch {
	case n.kind == arrayKind || n.kind == objectKind:
		c.errorf(n, "%s must be %s, not %s", path, kindNames[s.Type], kindNames[n.kind])
	case s.Type != stringKind && n.kind == stringKind:
		c.errorf(n, "%s must be %s, not the string %q", path, kindNames[s.Type], excerpt(n.text))
	case s.Type != stringKind:
		c.errorf(n, "%s must be %s, not %s", path, kindNames[s.Type], excerpt(n.text))
	default:
		// Quotes are no advice where the quoted value would be refused too.
		if c.text(n, s, path); n.faulty {
			return nil
		}
		read := "number"
		if n.kind == booleanKind {
			read = "boolean"
		}
		c.errorf(n, "%s must be a string, but unquoted %s is read as the %s %v; put it in quotes: %q", path, n.text, read, n.value, n.text)
		return n.text
	}
	return nil
}

func (c *checker) object(n *node, s *schema, path string) map[string]any {
	if s.FreeForm {
		c.freeForm(n, path)
		content, _ := n.plain().(map[string]any)
		return content
	}
	content := make(map[string]any, len(n.children))
	written := make(map[string]*node, len(n.children))
	for _, child := range n.children {
		field := cmp.Or(s.Properties[child.key], s.Additional)
		if field == nil {
			// A misspelt field is one mistake: the one that was meant is not missing as well.
			if meant := c.unknownField(child, s, path); meant != "" && written[meant] == nil {
				written[meant] = child
			}
			continue
		}
		if earlier := written[child.key]; earlier != nil && earlier.key == child.key {
			c.problems.Warnf(Position{c.file, child.line}, "%s: %s is set again, which replaces line %d", c.subject, join(path, child.key), earlier.line)
		}
		written[child.key] = child
		delete(content, child.key)
		if value := c.check(child, field, join(path, child.key)); value != nil {
			content[child.key] = value
		}
	}
	for _, name := range s.Required {
		if child := written[name]; child == nil && !c.patch || child != nil && child.kind == nullKind {
			c.errorf(cmp.Or(child, n), "%s is missing", join(path, name))
		}
	}
	// The API server drops nulls before it counts.
	if s.MinProperties > 0 && len(slices.DeleteFunc(slices.Clone(n.children), func(child *node) bool { return child.kind == nullKind })) < s.MinProperties {
		c.errorf(n, "%s must set one of %s", path, strings.Join(s.fieldNames(), ", "))
	}
	return content
}

// freeForm looks only for what cannot be JSON at all. Charts may well take templates as strings.
func (c *checker) freeForm(n *node, path string) {
	if n.template {
		c.errorf(n, "%s holds an %s", path, unrendered(templateIn(n)))
	}
	for _, child := range n.children {
		c.freeForm(child, path)
	}
}

// unknownField returns the neighbouring field that was probably meant, or "".
func (c *checker) unknownField(n *node, parent *schema, path string) string {
	meant := text.Closest(n.key, parent.fieldNames())
	hint := ""
	if meant != "" {
		hint = "; did you mean " + meant + "?"
	} else if places := c.schema.pathsTo(n.key, ""); len(places) == 1 {
		hint = "; did you mean " + places[0] + "?"
	}
	c.errorf(n, "unknown field %s%s", join(path, excerpt(n.key)), hint)
	return meant
}

func (c *checker) array(n *node, s *schema, path string) []any {
	switch count := len(n.children); {
	case count < s.MinItems:
		c.errorf(n, "%s has %d entries, and needs at least %d", path, count, s.MinItems)
	case s.MaxItems > 0 && count > s.MaxItems:
		c.errorf(n, "%s has %d entries, and may have at most %d", path, count, s.MaxItems)
	}
	content := make([]any, 0, len(n.children))
	seen := map[string]*node{}
	for i, entry := range n.children {
		path := fmt.Sprintf("%s[%d]", path, i)
		if entry.kind == nullKind {
			c.errorf(entry, "%s is empty", path)
		}
		if value := c.check(entry, s.Items, path); value != nil {
			content = append(content, value)
		}
		if len(s.ListKeys) == 0 {
			continue
		}
		key := ""
		for _, name := range s.ListKeys {
			fallback, _ := s.Items.Properties[name].Default.(string)
			key += cmp.Or(entry.textAt(name), fallback) + "/"
		}
		if earlier := seen[key]; earlier != nil {
			c.errorf(entry, "%s has the same %s as the entry on line %d", path, strings.Join(s.ListKeys, ", "), earlier.line)
		}
		seen[key] = entry
	}
	return content
}

func (c *checker) text(n *node, s *schema, path string) {
	switch length := utf8.RuneCountInString(n.text); {
	case len(s.Enum) > 0 && !slices.Contains(s.Enum, n.text):
		c.errorf(n, "%s must be %s, not %q", path, strings.Join(s.Enum, " or "), excerpt(n.text))
	case length < s.MinLength:
		c.errorf(n, "%s is empty", path)
	case s.MaxLength > 0 && length > s.MaxLength:
		c.errorf(n, "%s has %d characters, and may have at most %d", path, length, s.MaxLength)
	case s.Pattern != nil && !s.Pattern.MatchString(n.text):
		c.errorf(n, "%s must %s, not %q", path, describePattern(s.Pattern.String()), excerpt(n.text))
	}
}

func describePattern(pattern string) string {
	switch {
	case strings.Contains(pattern, "(ms|s|m|h)"):
		return "be a length of time in ms, s, m or h, such as 90s"
	case strings.Contains(pattern, "(ms|s|m)"):
		return "be a length of time in ms, s or m, such as 90s"
	case strings.Contains(pattern, "@"):
		return "be NAME or NAME@RANGE"
	}
	return "match " + pattern
}

func (c *checker) integer(n *node, s *schema, path string) {
	least, most := int64(math.MinInt32), int64(math.MaxInt32)
	if s.Format == "int64" {
		least, most = math.MinInt64, math.MaxInt64
	}
	least, most = *cmp.Or(s.Minimum, &least), *cmp.Or(s.Maximum, &most)
	switch value, _ := n.value.(int64); {
	case value < least:
		c.errorf(n, "%s must be at least %d, not %d", path, least, value)
	case value > most:
		c.errorf(n, "%s must be at most %d, not %d", path, most, value)
	}
}
