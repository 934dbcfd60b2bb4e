package values

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	// minSecret is the length below which a value is too common a word to hide.
	minSecret   = 4
	placeholder = "[redacted]"
)

// Redactor removes values that came from Secrets from messages. A nil Redactor removes nothing.
type Redactor struct {
	secrets []any
}

// Redact returns message without the secrets. Call it before shortening a message: half a secret is not found.
func (r *Redactor) Redact(message string) string {
	if r == nil {
		return message
	}
	// Marking first and replacing last leaves no remainder where two secrets overlap.
	hidden := make([]bool, len(message))
	for _, secret := range r.secrets {
		for _, form := range forms(secret) {
			hide(hidden, message, form)
		}
	}
	var out strings.Builder
	for i := range len(message) {
		switch {
		case !hidden[i]:
			out.WriteByte(message[i])
		case i == 0 || !hidden[i-1]:
			out.WriteString(placeholder)
		}
	}
	return out.String()
}

func hide(hidden []bool, message, form string) {
	if len(form) < minSecret {
		return
	}
	for from, done := 0, 0; ; from++ {
		offset := strings.Index(message[from:], form)
		if offset < 0 {
			return
		}
		from += offset
		for done = max(done, from); done < from+len(form); done++ {
			hidden[done] = true
		}
	}
}

// forms returns the ways in which templates and error messages commonly spell a value.
func forms(secret any) []string {
	text := spell(secret)
	encoded := base64.StdEncoding.EncodeToString([]byte(text))
	all := []string{fmt.Sprint(secret), encoded, strings.TrimRight(encoded, "="), url.QueryEscape(text)}
	// A value that goes into a Secret's data as it is comes back decoded.
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
		all = append(all, string(decoded))
	}
	// The YAML decoder quotes the start of a value that has the wrong type.
	if len(text) > 10 {
		all = append(all, text[:7]+"...")
	}
	all = append(all, quotings(text)...)
	// Indenting or reflowing a value leaves only its lines intact.
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != text && len(line) >= minSecret {
			all = append(all, quotings(line)...)
		}
	}
	return all
}

func quotings(text string) []string {
	unwrap := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	once := unwrap(strconv.Quote(text))
	asJSON, _ := json.Marshal(text) // A string always encodes.
	return []string{text, once, unwrap(strconv.Quote(once)), unwrap(string(asJSON)), strings.ReplaceAll(text, "'", "''")}
}

func spell(leaf any) string {
	if number, ok := leaf.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(leaf)
}

// leaves visits the strings and numbers of value that are long enough to hide, in a fixed order.
// Marks are stored by position in this order, so it must never change.
func leaves(value any, visit func(leaf any)) {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			leaves(v[key], visit)
		}
	case []any:
		for _, member := range v {
			leaves(member, visit)
		}
	case string, float64:
		if len(spell(v)) >= minSecret {
			visit(v)
		}
	}
}

// mark returns one bit for each leaf of merged, set if secret holds that leaf, and the Redactor for those.
func mark(merged, secret map[string]any) (string, *Redactor) {
	secrets := map[any]bool{}
	leaves(secret, func(leaf any) { secrets[leaf] = true })
	if len(secrets) == 0 {
		return "", nil
	}
	var bits []byte
	position := 0
	leaves(merged, func(leaf any) {
		if position%8 == 0 {
			bits = append(bits, 0)
		}
		if secrets[leaf] {
			bits[position/8] |= 1 << (position % 8)
		}
		position++
	})
	marks := base64.RawURLEncoding.EncodeToString(bits)
	return marks, marked(merged, marks)
}

// marked returns the Redactor for the marked leaves. Marks that are damaged hide more, never less.
func marked(merged map[string]any, marks string) *Redactor {
	if marks == "" {
		return nil
	}
	bits, err := base64.RawURLEncoding.DecodeString(marks)
	redactor := &Redactor{}
	position := 0
	leaves(merged, func(leaf any) {
		if err != nil || position/8 >= len(bits) || bits[position/8]&(1<<(position%8)) != 0 {
			redactor.secrets = append(redactor.secrets, leaf)
		}
		position++
	})
	return redactor
}
