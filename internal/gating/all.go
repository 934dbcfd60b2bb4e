package gating

import (
	"context"
	"errors"
	"fmt"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"strata.dev/strata/internal/ordered"
)

// The values of ordered.OpenAnnotation that the controller sets when ordering is turned off, and removes when it is
// turned on. The chart keeps the rights to remove gates until it sees Disabled. Any other value is a person's.
const (
	Disabling = "disabling"
	Disabled  = "disabled"
)

// PlaceholderKey names the HelmRelease that the gates of the Strata in that namespace depend on.
func PlaceholderKey(strata string) types.NamespacedName {
	return types.NamespacedName{Namespace: strata, Name: ordered.GateName}
}

// SetPlaceholder creates that HelmRelease if it is missing, and sets its ordered.OpenAnnotation.
func SetPlaceholder(ctx context.Context, c client.Writer, strata, open string) error {
	_, err := Annotate(ctx, c, PlaceholderKey(strata), "", ordered.Annotations{ordered.OpenAnnotation: open})
	if !apierrors.IsNotFound(err) {
		return err
	}
	placeholder := &helmv2.HelmRelease{
		ObjectMeta: metav1.ObjectMeta{Namespace: strata, Name: ordered.GateName},
		Spec: helmv2.HelmReleaseSpec{
			Suspend: true, Interval: metav1.Duration{Duration: time.Hour},
			ChartRef: &helmv2.CrossNamespaceSourceReference{Kind: sourcev1.OCIRepositoryKind, Name: ordered.GateName},
		},
	}
	if open != "" {
		placeholder.Annotations = map[string]string{ordered.OpenAnnotation: open}
	}
	if err := c.Create(ctx, placeholder); err != nil {
		return fmt.Errorf("creating HelmRelease %s: %w", PlaceholderKey(strata), err)
	}
	return nil
}

// Removal counts what OpenAll has done. StillGated are the HelmReleases whose gate an admission policy has put back.
type Removal struct {
	HelmReleases int `json:"helmReleases"`
	StillGated   int `json:"stillGated"`
	Sources      int `json:"sources"`
}

// OpenAll lets go of all that the Strata in that namespace holds in the namespaces, or everywhere if there are none, and
// sets the placeholder's annotation to open. Sources go first, so that new values do not go out with an old chart.
func OpenAll(ctx context.Context, c client.Client, strata string, namespaces []string, open string) (done Removal, _ error) {
	if namespaces == nil {
		namespaces = []string{metav1.NamespaceAll}
	}
	var errs []error
	each := func(list client.ObjectList, do func(client.Object) error, options ...client.ListOption) {
		for _, namespace := range namespaces {
			err := c.List(ctx, list, append(options, client.InNamespace(namespace))...)
			if err == nil {
				err = meta.EachListItem(list, func(item runtime.Object) error {
					errs = append(errs, retry.RetryOnConflict(retry.DefaultBackoff, func() error { return do(item.(client.Object)) }))
					return nil
				})
			}
			errs = append(errs, client.IgnoreNotFound(err))
		}
	}
	for _, list := range []client.ObjectList{&sourcev1.OCIRepositoryList{}, &sourcev1.HelmChartList{}} {
		each(list, func(source client.Object) error {
			err := UpdateSource(ctx, c, ordered.SourceOf(source), "", true)
			if err == nil {
				done.Sources++
			}
			return err
		}, client.MatchingLabels{ordered.OrderedByLabel: strata})
	}
	// It cannot be created once Strata's namespace is gone, which matters only to a gate that stays.
	placeholderErr := SetPlaceholder(ctx, c, strata, open)
	each(&helmv2.HelmReleaseList{}, func(object client.Object) error {
		if !Touched(object.(*helmv2.HelmRelease), strata) {
			return nil
		}
		gated, err := RemoveGate(ctx, c, client.ObjectKeyFromObject(object))
		if err == nil {
			done.HelmReleases++
		}
		if gated {
			done.StillGated++
		}
		return err
	})
	if done.StillGated > 0 {
		errs = append(errs, placeholderErr)
	}
	return done, errors.Join(errs...)
}
