package live

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/metadata"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/placement"
)

// Outdated returns the Apps whose values or Catalog have been edited since they were resolved, which shows
// nowhere on the App. It reads only the metadata of ConfigMaps and Secrets, and counts an App as current if the
// reader may not do that.
func (f *Feed) Outdated(ctx context.Context, apps []*appv1.App, trust placement.Trust) (map[types.NamespacedName]bool, error) {
	client, err := metadata.NewForConfigAndClient(f.config, f.httpClient)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", f.config.Host, err)
	}
	answers := map[inputs.Key]answer{}
	outdated := map[types.NamespacedName]bool{}
	for _, app := range apps {
		chart := app.Status.Resolution.Chart
		if chart == nil || app.Status.ObservedGeneration != app.Generation {
			continue
		}
		source := &appSource{ctx: ctx, client: client, answers: answers, catalog: chart.Catalog, feed: f}
		switch digest := inputs.Of(app, trust, source).Digest; {
		case apierrors.IsForbidden(source.err):
		case source.err != nil:
			return nil, source.err
		case digest != app.Status.Resolution.Inputs:
			outdated[types.NamespacedName{Namespace: app.Namespace, Name: app.Name}] = true
		}
	}
	return outdated, nil
}

// answer has neither an object nor an error if there is no such object.
type answer struct {
	object metav1.Object
	err    error
}

// appSource is the inputs.Source of one App. Its answers count only while err is nil.
type appSource struct {
	ctx     context.Context
	client  metadata.Interface
	answers map[inputs.Key]answer
	// catalog is the one that the controller found. Others may lie where it does not look, or the reader may not.
	catalog appv1.Reference
	feed    *Feed
	err     error
}

func (s *appSource) Catalog(key types.NamespacedName) *appv1.Catalog {
	if key.Namespace != s.catalog.Namespace || key.Name != s.catalog.Name {
		return nil
	}
	catalog, _ := s.ask(inputs.Key{Kind: inputs.KindCatalog, Namespace: key.Namespace, Name: key.Name}, func() (metav1.Object, error) {
		catalog := &appv1.Catalog{}
		return catalog, s.feed.apps.client.Get().Namespace(key.Namespace).Resource("catalogs").Name(key.Name).Do(s.ctx).Into(catalog)
	}).(*appv1.Catalog)
	return catalog
}

func (s *appSource) Version(key inputs.Key) (inputs.Version, bool) {
	resource := corev1.SchemeGroupVersion.WithResource("configmaps")
	if key.Kind == inputs.KindSecret {
		resource.Resource = "secrets"
	}
	// A client refuses to ask for a name that no object can have.
	if len(validation.IsDNS1123Subdomain(key.Name)) > 0 || len(validation.IsDNS1123Label(key.Namespace)) > 0 {
		return inputs.Version{}, false
	}
	object := s.ask(key, func() (metav1.Object, error) {
		return s.client.Resource(resource).Namespace(key.Namespace).Get(s.ctx, key.Name, metav1.GetOptions{})
	})
	if object == nil {
		return inputs.Version{}, false
	}
	return inputs.Version{UID: object.GetUID(), ResourceVersion: object.GetResourceVersion()}, true
}

func (s *appSource) ask(key inputs.Key, get func() (metav1.Object, error)) metav1.Object {
	a, asked := s.answers[key]
	if !asked {
		if object, err := get(); err == nil {
			a.object = object
		} else if !apierrors.IsNotFound(err) {
			a.err = fmt.Errorf("read the %s: %w", key, err)
		}
		s.answers[key] = a
	}
	s.err = cmp.Or(s.err, a.err)
	return a.object
}
