package v1alpha1

import (
	"time"
)

// Reference names a namespaced object. An empty name means that it is not set.
type Reference struct {
	// Name of the object.
	Name string `json:"name"`
	// Namespace of the object. Empty means the namespace of the object that refers to it.
	Namespace string `json:"namespace"`
}

// IsSet reports whether the reference names an object.
func (r *Reference) IsSet() bool { return r != nil && r.Name != "" }

// ValuesConfig names the objects that hold one level of Helm values.
type ValuesConfig struct {
	// ConfigMap holds plain values.
	// +optional
	// +nullable
	ConfigMap *Reference `json:"configMap,omitempty"`
	// Secret holds confidential values. Any Secret beats every ConfigMap.
	// +optional
	// +nullable
	Secret *Reference `json:"secret,omitempty"`
}

// Timeout is a length of time in ms, s and m, such as "90s" or "1m30s".
//
// It is a string because one metav1.Duration that fails to parse would stop every App from being listed.
// +kubebuilder:validation:Pattern=`^([0-9]+(\.[0-9]+)?(ms|s|m))+$`
// +kubebuilder:validation:MaxLength=32
type Timeout string

// DefaultTimeout applies where an App sets none.
const DefaultTimeout = 5 * time.Minute

// Duration returns the timeout, or DefaultTimeout if it is unset, zero or too large to represent.
func (t Timeout) Duration() time.Duration {
	if d, err := time.ParseDuration(string(t)); err == nil && d > 0 {
		return d
	}
	return DefaultTimeout
}
