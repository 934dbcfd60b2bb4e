package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/snapshot"
)

// kind is a kind of object that a command's argument can name.
type kind struct {
	schema.GroupVersionKind
	noun, plural string
}

var (
	appKind     = kind{appv1.GroupVersion.WithKind("App"), "App", "Apps"}
	releaseKind = kind{helmv2.GroupVersion.WithKind(helmv2.HelmReleaseKind), "HelmRelease", "HelmReleases"}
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
		existing, err := namesakes(ctx, c, k, key.Name)
		if err != nil {
			return err
		}
		if key, err = choose(k, key, existing); err != nil {
			return err
		}
	}
	switch err := c.Get(ctx, key, into); {
	case apierrors.IsNotFound(err):
		// The hint is a courtesy, which a reader of one namespace does without.
		others, err := namesakes(ctx, c, k, key.Name)
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
		return notFound(k, key, namespacesOf(others, key.Name))
	case err != nil:
		return fmt.Errorf("read the %s %s: %w", k.noun, key, err)
	}
	return nil
}

// findApp connects, and reads the App that an argument names.
func (e *environment) findApp(ctx context.Context, arg string) (client.Client, *appv1.App, error) {
	if _, isHelmRelease := cutHelmRelease(arg); isHelmRelease {
		return nil, nil, usagef("this command is for Apps: Flux renders and delivers a HelmRelease, so see `flux debug helmrelease` and `flux reconcile helmrelease`")
	}
	kube, err := e.client()
	if err != nil {
		return nil, nil, err
	}
	app := &appv1.App{}
	return kube, app, e.find(ctx, kube, appKind, arg, app)
}

// cutHelmRelease takes the kind out of helmrelease/NAME and NAMESPACE/helmrelease/NAME.
func cutHelmRelease(arg string) (string, bool) {
	before, name, found := strings.Cut("/"+arg, "/"+member.HelmReleasePrefix)
	if !found {
		return arg, false
	}
	return strings.TrimPrefix(before+"/"+name, "/"), true
}

// findMember is findApp, but also takes an ordered HelmRelease.
func (e *environment) findMember(ctx context.Context, arg string) (_ client.Client, _ *appv1.App, err error) {
	arg, isHelmRelease := cutHelmRelease(arg)
	if !isHelmRelease {
		return e.findApp(ctx, arg)
	}
	kube, err := e.client()
	if err != nil {
		return nil, nil, err
	}
	var hr helmv2.HelmRelease
	if err := e.find(ctx, kube, releaseKind, arg, &hr); err != nil {
		return nil, nil, err
	}
	r := ordered.Release{HelmRelease: &hr}
	if !r.SeemsOrdered() {
		return nil, nil, notOrdered(client.ObjectKeyFromObject(&hr))
	}
	return kube, r.App(), nil
}

func notOrdered(key types.NamespacedName) error {
	return fmt.Errorf("the HelmRelease %s is not ordered: that takes --order-helmreleases, and the label %s=true on its namespace", key, ordered.NamespaceLabel)
}

// trustOf returns whom the controller trusts, by the ClusterLayers of the first App that it has seen. Where that cannot
// be read, it is the default of the shipped manifests.
func trustOf(ctx context.Context, c client.Reader, apps ...*appv1.App) placement.Trust {
	var layers priorityv1.ClusterLayers
	if i := slices.IndexFunc(apps, func(app *appv1.App) bool { return app.Status.Cluster != "" }); i >= 0 {
		_ = c.Get(ctx, types.NamespacedName{Namespace: apps[i].Status.ClusterNamespace, Name: apps[i].Status.Cluster}, &layers)
	}
	layers.Status.Settings.Namespace = cmp.Or(layers.Status.Settings.Namespace, defaultStrataNamespace)
	return snapshot.TrustOf(layers.Status.Settings)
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

func namesakes(ctx context.Context, c client.Reader, k kind, name string) ([]types.NamespacedName, error) {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(k.GroupVersionKind)
	if err := c.List(ctx, list, client.MatchingFields{"metadata.name": name}); err != nil {
		return nil, listError(k.plural, err)
	}
	keys := make([]types.NamespacedName, len(list.Items))
	for i := range list.Items {
		keys[i] = client.ObjectKeyFromObject(&list.Items[i])
	}
	return keys, nil
}

// choose finds the key among those that exist. With no namespace it takes the only one of that name.
func choose(k kind, key types.NamespacedName, existing []types.NamespacedName) (types.NamespacedName, error) {
	namespaces := namespacesOf(existing, key.Name)
	switch {
	case slices.Contains(namespaces, key.Namespace):
		return key, nil
	case key.Namespace != "", len(namespaces) == 0:
		return key, notFound(k, key, namespaces)
	case len(namespaces) > 1:
		return key, usagef("there is one %s named %s in each of %s: choose with -n", k.noun, key.Name, strings.Join(namespaces, ", "))
	}
	key.Namespace = namespaces[0]
	return key, nil
}

func namespacesOf(keys []types.NamespacedName, name string) (namespaces []string) {
	for _, key := range keys {
		if key.Name == name {
			namespaces = append(namespaces, key.Namespace)
		}
	}
	return namespaces
}

// notFoundError is an App or a cluster that does not exist, or not yet.
type notFoundError struct{ error }

func notFound(k kind, key types.NamespacedName, elsewhere []string) error {
	where := "any namespace"
	if key.Namespace != "" {
		where = "the namespace " + key.Namespace
	}
	if len(elsewhere) > 0 {
		where += "; try -n " + strings.Join(elsewhere, " or -n ")
	}
	return notFoundError{fmt.Errorf("no %s is named %s in %s", k.noun, key.Name, where)}
}
