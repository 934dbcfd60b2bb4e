package values

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/safeyaml"
)

const (
	// maxSize limits the merged values, as compact JSON. It is also all that a Secret can hold.
	maxSize = 1 << 20
	// maxInput limits the sources together, which may override one another.
	maxInput = 8 * maxSize
)

// Merged holds an App's values.
type Merged struct {
	// Values is never nil, and has the types that Helm's storage gives back: every number is a float64.
	Values map[string]any
	// JSON is Values in a canonical form, which is valid YAML too.
	JSON []byte
	// Marks says which of the values came from Secrets, and gives none of them away. It is empty if none did,
	// and short enough for an annotation.
	Marks string
	// Redactor hides the values that came from Secrets.
	Redactor *Redactor
}

// Merge merges sources: the ConfigMaps in the order given, then inline values, then the Secrets in the order given.
// Its errors are of type *Error.
func Merge(sources []Source) (*Merged, error) {
	plain, secret := map[string]any{}, map[string]any{}
	input := 0
	for _, kind := range []Kind{ConfigMap, Inline, Secret} {
		into := plain
		if kind == Secret {
			into = secret
		}
		for _, source := range sources {
			if source.Kind != kind {
				continue
			}
			parsed, err := source.parse()
			if err != nil {
				return nil, source.failure(err)
			}
			if input += weight(parsed); input > maxInput {
				return nil, source.failure(fmt.Errorf("with it the values come to more than %s before merging; merged values are limited to %s",
					safeyaml.Size(maxInput), safeyaml.Size(maxSize)))
			}
			overlay(into, parsed, laterWins)
		}
	}
	overlay(plain, secret, mapsYield)

	encoded, err := encode(plain)
	if err != nil {
		return nil, &Error{State: appv1.ReleaseConfigMapMergeFailed, Message: err.Error()}
	}
	marks, redactor := mark(plain, secret)
	return &Merged{Values: plain, JSON: encoded, Marks: marks, Redactor: redactor}, nil
}

// Restore returns the Merged that had this JSON and these Marks.
func Restore(encoded []byte, marks string) (*Merged, error) {
	parsed, err := parseJSON(encoded)
	if err != nil {
		return nil, fmt.Errorf("reading stored values: %w", err)
	}
	if parsed == nil {
		parsed = map[string]any{}
	}
	return &Merged{Values: parsed, JSON: encoded, Marks: marks, Redactor: marked(parsed, marks)}, nil
}

// clash is what happens when a map is laid over something that is not a map.
type clash int

const (
	laterWins clash = iota
	// mapsYield keeps a scalar or list that is not empty. The app platform does so when it lays Secrets
	// over ConfigMaps, and releases must get the same values from Strata.
	mapsYield
)

// overlay merges top into base, which takes over top's maps.
func overlay(base, top map[string]any, rule clash) {
	for key, value := range top {
		upper, isMap := value.(map[string]any)
		lower, overMap := base[key].(map[string]any)
		switch {
		case isMap && overMap:
			overlay(lower, upper, rule)
		case isMap && rule == mapsYield && !isEmpty(base[key]):
		default:
			base[key] = value
		}
	}
}

func isEmpty(value any) bool {
	if list, ok := value.([]any); ok {
		return len(list) == 0
	}
	return value == nil || value == "" || value == false || value == float64(0)
}

// weight is a lower bound of value's length as JSON.
func weight(value any) int {
	n := 2
	switch v := value.(type) {
	case map[string]any:
		for key, member := range v {
			n += len(key) + weight(member)
		}
	case []any:
		for _, member := range v {
			n += weight(member)
		}
	case string:
		n += len(v)
	}
	return n
}

// notYAML matches the characters that JSON allows in a string and YAML refuses or folds.
var notYAML = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

func encode(values map[string]any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(values); err != nil {
		return nil, fmt.Errorf("encoding the merged values: %w", err)
	}
	encoded := bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
	if bytes.ContainsFunc(encoded, func(r rune) bool { return r > '~' }) {
		encoded = notYAML.ReplaceAllFunc(encoded, func(char []byte) []byte {
			return fmt.Appendf(nil, `\u%04x`, bytes.Runes(char)[0])
		})
	}
	if len(encoded) > maxSize {
		return nil, fmt.Errorf("the merged values are too large: %d bytes, and the limit is %s", len(encoded), safeyaml.Size(maxSize))
	}
	return encoded, nil
}
