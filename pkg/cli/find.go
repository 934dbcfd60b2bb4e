package cli

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

// kind is a kind of object that a command's argument can name.
type kind struct {
	schema.GroupVersionKind
	noun, plural string
}

var (
	appKind     = kind{appv1.GroupVersion.WithKind("App"), "App", "Apps"}
	clusterKind = kind{priorityv1.GroupVersion.WithKind("ClusterLayers"), "cluster", "ClusterLayers"}
)

// find reads the object that an argument names: NAMESPACE/NAME, or NAME in the namespace in use, or under -A the
// only NAME there is. It never settles for a namesake in another namespace, but its error points one out.
func (e *environment) find(ctx context.Context, c client.Reader, k kind, arg string, into client.Object) error {
	key, err := e.parseKey(arg)
	if err != nil {
		return err
	}
	if key.Namespace == "" {
		namespaces, err := namespacesWith(ctx, c, k, key.Name)
		switch {
		case err != nil:
			return err
		case len(namespaces) == 0:
			return fmt.Errorf("no %s is named %s in any namespace", k.noun, key.Name)
		case len(namespaces) > 1:
			return usagef("there is one %s named %s in each of %s: choose with -n", k.noun, key.Name, strings.Join(namespaces, ", "))
		}
		key.Namespace = namespaces[0]
	}
	switch err := c.Get(ctx, key, into); {
	case apierrors.IsNotFound(err):
		return notFound(ctx, c, k, key)
	case err != nil:
		return fmt.Errorf("read the %s %s: %w", k.noun, key, err)
	}
	return nil
}

// parseKey leaves the namespace empty if it is to be sought.
func (e *environment) parseKey(arg string) (types.NamespacedName, error) {
	namespace, name, qualified := strings.Cut(arg, "/")
	switch {
	case !qualified:
		namespace, err := e.listNamespace()
		return types.NamespacedName{Namespace: namespace, Name: arg}, err
	case namespace == "" || name == "" || strings.Contains(name, "/"):
		return types.NamespacedName{}, usagef("%q is neither NAME nor NAMESPACE/NAME", arg)
	case e.namespace != "" && e.namespace != namespace:
		return types.NamespacedName{}, usagef("%s is not in the namespace %s that -n names", arg, e.namespace)
	}
	return types.NamespacedName{Namespace: namespace, Name: name}, nil
}

func namespacesWith(ctx context.Context, c client.Reader, k kind, name string) ([]string, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(k.GroupVersionKind)
	if err := c.List(ctx, list, client.MatchingFields{"metadata.name": name}); err != nil {
		return nil, listError(k.plural, err)
	}
	namespaces := make([]string, len(list.Items))
	for i := range list.Items {
		namespaces[i] = list.Items[i].Namespace
	}
	return namespaces, nil
}

func notFound(ctx context.Context, c client.Reader, k kind, key types.NamespacedName) error {
	missing := fmt.Errorf("no %s is named %s in the namespace %s", k.noun, key.Name, key.Namespace)
	namespaces, err := namespacesWith(ctx, c, k, key.Name)
	switch {
	case len(namespaces) > 0:
		return fmt.Errorf("%w; try -n %s", missing, strings.Join(namespaces, " or -n "))
	case err != nil && !apierrors.IsForbidden(err):
		return err
	}
	return missing
}
