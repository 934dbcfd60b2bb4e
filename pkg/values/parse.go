package values

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"go.yaml.in/yaml/v2"

	"strata.dev/strata/internal/safeyaml"
)

// maxExpanded bounds one object's values with aliases expanded. It is above maxSize, which is checked
// exactly after merging, because the estimate must never refuse values that fit.
const maxExpanded = 2 * maxSize

var errNotMap = errors.New("the values must be a map of keys to values")

// parseYAML reads values as Helm reads a values file: YAML 1.1, later documents over earlier ones.
func parseYAML(text []byte) (map[string]any, error) {
	if _, err := safeyaml.Check(text, maxExpanded); errors.Is(err, safeyaml.ErrTooLarge) {
		return nil, fmt.Errorf("%w (merged values are limited to %s)", err, safeyaml.Size(maxSize))
	} else if err != nil {
		return nil, err
	}
	merged := map[string]any{}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return merged, nil
		} else if err != nil {
			return nil, safeyaml.Sanitise(err)
		}
		if document == nil {
			continue
		}
		table, ok := document.(map[any]any)
		if !ok {
			return nil, errNotMap
		}
		converted, err := toJSONMap(table, 1)
		if err != nil {
			return nil, err
		}
		overlay(merged, converted, laterWins)
	}
}

// maxDepth keeps values well below the nesting at which Helm could store a release but not read it back.
const maxDepth = 1000

// toJSON gives a decoded YAML value the types that it has after a trip through Helm's storage.
func toJSON(value any, depth int) (any, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("the values are nested more than %d deep", maxDepth)
	}
	switch v := value.(type) {
	case map[any]any:
		return toJSONMap(v, depth)
	case []any:
		list := make([]any, len(v))
		for i := range v {
			var err error
			if list[i], err = toJSON(v[i], depth+1); err != nil {
				return nil, err
			}
		}
		return list, nil
	case string:
		return validUTF8(v), nil
	case int:
		return float64(v), nil
	case int64:
		return float64(v), nil
	case uint64:
		return float64(v), nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, errors.New("a number is infinite or not a number, which Helm cannot store")
		}
		if v == 0 {
			// Flux reads -0 as 0, and the release would never have the App's revision.
			return float64(0), nil
		}
	case time.Time:
		return v.Format(time.RFC3339Nano), nil
	}
	return value, nil
}

func toJSONMap(table map[any]any, depth int) (map[string]any, error) {
	converted := make(map[string]any, len(table))
	for key, value := range table {
		name, err := keyName(key)
		if err != nil {
			return nil, err
		}
		// Helm would keep either at random, and the revision would change from one reading to the next.
		if _, taken := converted[name]; taken {
			return nil, errors.New(`two keys of one map differ only in type, like 1 and "1"`)
		}
		if converted[name], err = toJSON(value, depth+1); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

func keyName(key any) (string, error) {
	switch k := key.(type) {
	case string:
		return validUTF8(k), nil
	case bool, int, int64:
		return fmt.Sprint(k), nil
	case float64:
		if short := float64(float32(k)); !math.IsNaN(short) && !math.IsInf(short, 0) {
			return strconv.FormatFloat(k, 'g', -1, 32), nil
		}
	}
	return "", errors.New("a key is not a string; quote it")
}

// validUTF8 replaces each invalid byte, as encoding/json does. Only !!binary yields any.
func validUTF8(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return string([]rune(s))
}

func parseJSON(text []byte) (map[string]any, error) {
	var parsed map[string]any
	if len(text) > 0 && json.Unmarshal(text, &parsed) != nil {
		return nil, errNotMap
	}
	return parsed, nil
}
