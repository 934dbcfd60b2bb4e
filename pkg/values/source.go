// Package values merges an App's Helm values, and keeps those from Secrets out of messages.
package values

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// Kind says where values come from.
type Kind string

// The kinds of Source. Each beats all sources of the kinds before it.
const (
	ConfigMap Kind = "ConfigMap"
	Inline    Kind = "spec.values"
	Secret    Kind = "Secret"
)

// Source is one object's values, not yet parsed.
type Source struct {
	Kind Kind
	// Name is the object's namespace and name, for messages.
	Name string
	Data map[string][]byte
}

// FromConfigMap returns the values of a ConfigMap. Its binaryData is not read.
func FromConfigMap(object *corev1.ConfigMap) Source {
	data := make(map[string][]byte, len(object.Data))
	for key, text := range object.Data {
		data[key] = []byte(text)
	}
	return Source{Kind: ConfigMap, Name: object.Namespace + "/" + object.Name, Data: data}
}

// FromSecret returns the values of a Secret.
func FromSecret(object *corev1.Secret) Source {
	return Source{Kind: Secret, Name: object.Namespace + "/" + object.Name, Data: object.Data}
}

// FromInline returns the values of an App's spec.values, which are JSON.
func FromInline(raw []byte) Source {
	return Source{Kind: Inline, Data: map[string][]byte{"values": raw}}
}

// Error says why values cannot be used. It never quotes a value.
type Error struct {
	// State is the app platform's word for the failure.
	State   appv1.ReleaseState
	Message string
	// Object is the ConfigMap or Secret at fault, if one is.
	Object appv1.ObjectReference
}

func (e *Error) Error() string { return e.Message }

func (s Source) failure(err error) *Error {
	failure := &Error{
		State:   appv1.ReleaseConfigMapMergeFailed,
		Message: fmt.Sprintf("%s: %v", strings.TrimSpace(string(s.Kind)+" "+s.Name), err),
	}
	if namespace, name, ok := strings.Cut(s.Name, "/"); ok {
		failure.Object = appv1.ObjectReference{Kind: string(s.Kind), Namespace: namespace, Name: name}
	}
	if s.Kind == Secret {
		failure.State = appv1.ReleaseSecretMergeFailed
	}
	return failure
}

func (s Source) parse() (map[string]any, error) {
	if len(s.Data) == 0 {
		return nil, nil
	}
	key, err := s.key()
	if err != nil {
		return nil, err
	}
	if s.Kind == Inline {
		return parseJSON(s.Data[key])
	}
	parsed, err := parseYAML(s.Data[key])
	if err != nil {
		return nil, fmt.Errorf("key %q: %w", key, err)
	}
	return parsed, nil
}

// key returns the key that holds the values.
func (s Source) key() (string, error) {
	keys := slices.Sorted(maps.Keys(s.Data))
	if len(keys) == 1 {
		return keys[0], nil
	}
	for _, key := range []string{"values", "values.yaml"} {
		if _, ok := s.Data[key]; ok {
			return key, nil
		}
	}
	const shown = 5
	if len(keys) > shown {
		keys = append(keys[:shown], "...")
	}
	return "", fmt.Errorf(`it has several keys (%s), and none is "values" or "values.yaml"`, strings.Join(keys, ", "))
}
