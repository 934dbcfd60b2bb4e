package resolve

import (
	"bytes"
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/memory"
	"strata.dev/strata/internal/safeyaml"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/values"
)

// merge reads and merges values, once there is the memory for it. inline may be nil.
func (r *Resolver) merge(ctx context.Context, objects []inputs.Object, inline *apiextensionsv1.JSON) (*values.Merged, error) {
	all, _, err := memory.Load(ctx, 0, func() (all []values.Source, size int64, _ error) {
		for _, object := range objects {
			read, err := r.readValues(ctx, object)
			if err != nil {
				return nil, 0, err
			}
			all = append(all, read)
		}
		if inline != nil {
			all = append(all, values.FromInline(inline.Raw))
		}
		return all, mergeMemory(all), nil
	})
	if err != nil {
		return nil, err
	}
	return values.Merge(all)
}

func (r *Resolver) readValues(ctx context.Context, object inputs.Object) (values.Source, error) {
	if object.Key.Kind == inputs.KindSecret {
		var secret corev1.Secret
		err := r.readVersion(ctx, object, &secret)
		return values.FromSecret(&secret), err
	}
	var configMap corev1.ConfigMap
	err := r.readVersion(ctx, object, &configMap)
	return values.FromConfigMap(&configMap), err
}

// mergeMemory estimates what merging takes. YAML is decoded into nodes, and then into two kinds of maps.
func mergeMemory(sources []values.Source) (size int64) {
	// Merging refuses what would take more, and a few aliases can come to that much.
	const most, mostExpanded = 128 << 20, 2 << 20
	for _, source := range sources {
		for _, text := range source.Data {
			size += 3 * memory.OfText(text)
			if !bytes.ContainsRune(text, '&') || !bytes.ContainsRune(text, '*') {
				continue
			}
			// Measuring the aliases of a long text would itself take much.
			if size > most/16 {
				return most
			}
			expanded, _ := safeyaml.Check(text, mostExpanded) // Merging reports the error.
			size += int64(max(expanded-len(text), 0)) * most / mostExpanded
		}
	}
	return min(size, most)
}

// reparse gives values their maps back, which are dropped for a wait.
func reparse(ctx context.Context, merged *values.Merged) error {
	if merged.Values != nil {
		return nil
	}
	if _, err := memory.Reserve(ctx, memory.OfText(merged.JSON)); err != nil {
		return err
	}
	return json.Unmarshal(merged.JSON, &merged.Values)
}

// readSnapshot returns a snapshot, once there is the memory to parse it.
func (r *Resolver) readSnapshot(ctx context.Context, key types.NamespacedName) (_ *corev1.Secret, free func(), _ error) {
	return memory.Load(ctx, 0, func() (*corev1.Secret, int64, error) {
		secret := &corev1.Secret{}
		err := r.Live.Get(ctx, key, secret)
		return secret, memory.OfText(secret.Data[backend.SnapshotKey]), err
	})
}
