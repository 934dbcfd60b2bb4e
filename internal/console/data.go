package console

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"sigs.k8s.io/yaml"
)

// WriteJSON writes a value as indented JSON.
func WriteJSON(w io.Writer, value any) error {
	text, err := encodeJSON(value)
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, text)
	return err
}

// WriteYAML writes a value as YAML, by its JSON tags.
func WriteYAML(w io.Writer, value any) error {
	text, err := encodeJSON(value)
	if err != nil {
		return err
	}
	converted, err := yaml.JSONToYAML([]byte(text))
	if err != nil {
		return fmt.Errorf("encode YAML: %w", err)
	}
	_, err = w.Write(converted)
	return err
}

// encodeJSON also escapes the controls that encoding/json lets through, such as U+009B. The data stays the same.
func encodeJSON(value any) (string, error) {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return "", fmt.Errorf("encode JSON: %w", err)
	}
	var safe strings.Builder
	safe.Grow(encoded.Len())
	for _, r := range encoded.String() {
		if r != '\n' && active(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String(), nil
}
