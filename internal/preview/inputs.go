// Package preview shows what an App would deploy. It reads with its caller's rights, and writes nothing.
package preview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/manifest"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/values"
)

// Reader reads what Apps are made of, from some files and else from the cluster that holds the Apps.
type Reader struct {
	Client client.Reader
	Trust  placement.Trust
	// Files may be empty.
	Files manifest.Set
}

// source is an inputs.Source for one App, which keeps what it has read, and what it could not.
type source struct {
	*Reader
	ctx    context.Context
	found  map[inputs.Key]client.Object
	failed map[inputs.Key]error
}

func (s *source) Catalog(key types.NamespacedName) *appv1.Catalog {
	catalog, _ := s.get(inputs.Key{Kind: inputs.KindCatalog, Namespace: key.Namespace, Name: key.Name}).(*appv1.Catalog)
	return catalog
}

func (s *source) Version(key inputs.Key) (inputs.Version, bool) {
	return inputs.Version{}, s.get(key) != nil
}

// get returns nil for an object that does not exist or cannot be read.
func (s *source) get(key inputs.Key) client.Object {
	if object, known := s.found[key]; known || !kube.MayExist(key.Object(), nil) {
		return object
	}
	object := s.inFiles(key)
	if at, unreadable := s.Files.Unreadable[object]; unreadable {
		object, s.failed[key] = nil, fmt.Errorf("%s: %s cannot be read: its data must be strings, in base64 for a Secret", at, key)
	} else if object == nil {
		object = empty(key.Kind)
		if err := s.Client.Get(s.ctx, key.Object(), object); err != nil {
			if object = nil; !apierrors.IsNotFound(err) {
				s.failed[key] = fmt.Errorf("read %s: %w", key, err)
			}
		}
	}
	s.found[key] = object
	return object
}

func empty(kind inputs.Kind) client.Object {
	return map[inputs.Kind]client.Object{inputs.KindCatalog: &appv1.Catalog{}, inputs.KindConfigMap: &corev1.ConfigMap{}, inputs.KindSecret: &corev1.Secret{}}[kind]
}

// inFiles returns the last object of that key in the files, as the API server would store it, or nil.
func (r *Reader) inFiles(key inputs.Key) client.Object {
	for _, object := range slices.Backward(r.Files.Inputs) {
		if client.ObjectKeyFromObject(object) != key.Object() || reflect.TypeOf(object) != reflect.TypeOf(empty(key.Kind)) {
			continue
		}
		if secret, ok := object.(*corev1.Secret); ok {
			for name, text := range secret.StringData {
				if secret.Data == nil {
					secret.Data = map[string][]byte{}
				}
				secret.Data[name] = []byte(text)
			}
		}
		return object
	}
	return nil
}

// Uses reports whether the files hold one of the App's inputs.
func (r *Reader) Uses(app *appv1.App, catalogs []appv1.Catalog) bool {
	keys := inputs.Keys(app, r.Trust)
	for i := range catalogs {
		if c := &catalogs[i]; slices.Contains(keys, inputs.Key{Kind: inputs.KindCatalog, Namespace: c.Namespace, Name: c.Name}) {
			keys = append(keys, inputs.CatalogKeys(c)...)
		}
	}
	return slices.ContainsFunc(keys, func(key inputs.Key) bool { return r.inFiles(key) != nil })
}

// read is an App's inputs, and its values in the order in which they are merged.
type read struct {
	*source
	inputs.Set
	values []values.Source
}

func (r *Reader) read(ctx context.Context, app *appv1.App) (*read, error) {
	s := &source{Reader: r, ctx: ctx, found: map[inputs.Key]client.Object{}, failed: map[inputs.Key]error{}}
	in := &read{source: s, Set: inputs.Of(app, r.Trust, s)}
	for key, err := range s.failed {
		// A Catalog is sought in namespaces that a tenant may not read, and values need no kubeconfig. But values that
		// are merged only if they exist must not be left out in silence.
		if !apierrors.IsForbidden(err) || key.Kind == inputs.KindConfigMap || in.Problem != nil && (key == in.Problem.Object || in.Set.Catalog == nil) {
			return nil, err
		}
	}
	if in.Problem != nil {
		return nil, errors.New(in.Problem.Message)
	}
	for _, object := range in.Values {
		switch found := s.get(object.Key).(type) {
		case *corev1.ConfigMap:
			in.values = append(in.values, values.FromConfigMap(found))
		case *corev1.Secret:
			in.values = append(in.values, values.FromSecret(found))
		}
	}
	if inline := app.Spec.Values; inline != nil {
		firstSecret := slices.IndexFunc(append(in.values, values.Source{Kind: values.Secret}), func(v values.Source) bool { return v.Kind == values.Secret })
		in.values = slices.Insert(in.values, firstSecret, values.FromInline(inline.Raw))
	}
	return in, nil
}

// secret returns a Secret that must exist.
func (s *source) secret(key types.NamespacedName) (*corev1.Secret, error) {
	input := inputs.Key{Kind: inputs.KindSecret, Namespace: key.Namespace, Name: key.Name}
	if secret, ok := s.get(input).(*corev1.Secret); ok {
		return secret, nil
	}
	return nil, cmp.Or(s.failed[input], fmt.Errorf("%s does not exist", input))
}
