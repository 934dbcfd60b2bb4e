package preview

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"strata.dev/strata/pkg/values"
)

// secrets are the values that a diff must not show.
type secrets struct {
	redactors []*values.Redactor
	// whole holds the strings that are masked where a field has nothing else, which is also safe for short ones.
	whole map[string]bool
}

// secretsOf finds the secrets among the desired values and the running ones. marked hides the latter, or is nil if it is
// not known which are secret.
func secretsOf(sources []values.Source, desired *values.Merged, running map[string]any, marked *values.Redactor) (*secrets, error) {
	fromSecrets, err := values.Merge(slices.DeleteFunc(slices.Clone(sources), func(s values.Source) bool { return s.Kind != values.Secret }))
	if err != nil {
		return nil, err
	}
	var hidden []any
	for _, v := range leaves(nil, fromSecrets.Values) {
		before, _, _ := unstructured.NestedFieldNoCopy(running, v.Path...)
		hidden = append(hidden, v.Value, before)
	}
	for _, v := range leaves(nil, running) {
		// Without marks, only what a ConfigMap or the App still holds is known to be plain.
		if now, _, _ := unstructured.NestedFieldNoCopy(desired.Values, v.Path...); marked == nil && !reflect.DeepEqual(now, v.Value) {
			hidden = append(hidden, v.Value)
		}
	}
	s := &secrets{whole: map[string]bool{}}
	for _, value := range hidden {
		if text, ok := value.(string); ok && text != "" {
			s.whole[text] = true
		}
	}
	// One Redactor for all leaves no remainder where the old value and the new one overlap.
	text, _ := json.Marshal(map[string]any{"all": hidden}) // They were read from JSON.
	all, err := values.Merge([]values.Source{{Kind: values.Secret, Data: map[string][]byte{"values": text}}})
	if err != nil {
		return nil, err
	}
	s.redactors = []*values.Redactor{all.Redactor, marked}
	return s, nil
}

func (s *secrets) redact(text string) string {
	if s.whole[text] {
		return masked
	}
	for _, redactor := range s.redactors {
		text = redactor.Redact(text)
	}
	return text
}

// object returns one side of a diff without its secrets. other is the object on the other side, and may be nil.
func (s *secrets) object(object, other map[string]any, side string) map[string]any {
	shown := map[string]any{}
	for key, value := range object {
		shown[key] = s.value(value, other[key], side, object["kind"] == "Secret" && (key == "data" || key == "stringData"))
	}
	return shown
}

// value names the side on what would otherwise look unchanged once it is masked.
func (s *secrets) value(value, other any, side string, all bool) any {
	switch v := value.(type) {
	case nil:
		return nil
	case map[string]any:
		shown := map[string]any{}
		others, _ := other.(map[string]any)
		for key, member := range v {
			shown[key] = s.value(member, others[key], side, all)
		}
		return shown
	case []any:
		shown, others := make([]any, len(v)), make([]any, len(v))
		list, _ := other.([]any)
		copy(others, list)
		for i, member := range v {
			shown[i] = s.value(member, others[i], side, all)
		}
		return shown
	}
	hide := func(value any) string {
		if all {
			return masked
		}
		return s.redact(spell(value))
	}
	switch shown := hide(value); {
	case shown == spell(value):
		return value
	case other != nil && shown == hide(other) && !reflect.DeepEqual(value, other):
		return shown + " (" + side + ")"
	default:
		return shown
	}
}

func spell(value any) string {
	if number, ok := value.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}
