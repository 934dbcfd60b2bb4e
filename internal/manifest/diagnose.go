package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"

	"strata.dev/strata/internal/text"
)

var (
	errorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
	blockStart  = regexp.MustCompile(`(^|\s)[|>][-+0-9]*\s*(#.*)?$`)
	// action is the syntax of Go templates and Jinja. placeholder adds envsubst's, and that of documentation.
	action      = regexp.MustCompile(`\{\{.*?\}\}|\{%.*?%\}|\{\{.*`)
	placeholder = regexp.MustCompile(action.String() + `|\$\{[^}]*\}|\$\([A-Za-z_]\w*\)|<[A-Z][A-Z_]+>`)
)

// diagnose turns the parser's error into the cause that a person would name.
func diagnose(document string, err error) *syntaxError {
	message := errorPrefix.ReplaceAllString(err.Error(), "")
	lines := slices.Collect(strings.Lines(document))
	// The parser often reports the line where the enclosing block began. The fault is on the first line by
	// which the text fails in the same way.
	failing := sort.Search(len(lines)-1, func(i int) bool {
		_, err := decodeYAML(strings.Join(lines[:i+1], ""))
		return err != nil && strings.HasSuffix(err.Error(), message)
	})

	blockIndent := -1
	for i, line := range lines {
		content := strings.TrimLeft(line, " ")
		indent := len(line) - len(content)
		if blockIndent >= 0 && (indent > blockIndent || content == "\n") {
			continue
		}
		blockIndent = -1
		if strings.HasPrefix(content, "\t") || strings.HasPrefix(content, "-\t") {
			return &syntaxError{i + 1, "a tab is used for indentation; YAML allows only spaces there"}
		}
		content, _, _ = strings.Cut(" "+content, " #")
		// Within quotes a template is only text, unless it is where the parser gave up.
		if at := action.FindStringIndex(content); at != nil && (i == failing || !strings.ContainsAny(content[:at[0]], `"'`)) {
			return &syntaxError{i + 1, unrendered(content[at[0]:at[1]])}
		}
		if blockStart.MatchString(strings.TrimSpace(content)) {
			blockIndent = indent
		}
		if i > failing {
			break
		}
	}
	return &syntaxError{failing + 1, "invalid YAML: " + message}
}

// unrendered describes a template or a placeholder.
func unrendered(found string) string {
	fix := "fill it in"
	switch found[0] {
	case '{':
		fix = "render the file first, for example with helm template"
	case '$':
		fix = "substitute the variables first, for example with envsubst"
	}
	return fmt.Sprintf("unrendered template %s; %s", excerpt(found), fix)
}

// excerpt shortens text from a file for a message.
func excerpt(found string) string { return text.Shorten(found, 80) }
