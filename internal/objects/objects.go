// Package objects reads, writes and deletes the objects of a release, by the rules that keep other people's objects and
// data safe. It knows nothing of Helm's records or of Flux, so both backends use it.
//
// A cancelled context ends its waits, and stops it between writes. A write that has been sent is seen through.
package objects

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/health"
)

// concurrency is how many requests one release has under way at once.
const concurrency = 16

// The kinds that have rules of their own.
var (
	CRDKind       = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	NamespaceKind = schema.GroupKind{Kind: "Namespace"}
	JobKind       = schema.GroupKind{Group: "batch", Kind: "Job"}
)

// Client acts for one release, for the length of one operation.
type Client struct {
	backend.Release
	// Timeout bounds each wait.
	Timeout time.Duration
	// ClientSide is set if the release is applied client-side. Apply sets it when the server leaves no other way.
	ClientSide bool

	// Running is the manifest of the running revision, and Unfinished holds those of the later ones, oldest first.
	// Hooks are those of their hooks that were started.
	Running, Hooks Set
	Unfinished     []Set
	// Shipped, unless it is nil, returns the CRDs in crds/ of the running revision's chart.
	Shipped func() Set

	applying bool
}

// Found is an object of a manifest, and what exists in its place. Live is nil if nothing does.
type Found struct{ Wanted, Live *unstructured.Unstructured }

// Object identifies an object of the release.
func (c *Client) Object(u *unstructured.Unstructured) health.Object {
	return health.ObjectOf(u, c.Key.Namespace)
}

// Read finds what exists in the place of each object.
func (c *Client) Read(ctx context.Context, wanted []*unstructured.Unstructured) ([]Found, error) {
	found := make([]Found, len(wanted))
	var reads errgroup.Group
	reads.SetLimit(concurrency)
	for i, u := range wanted {
		if found[i].Wanted = u; u.GetName() != "" {
			reads.Go(func() (err error) {
				found[i].Live, err = health.Get(ctx, c.Target, c.Object(u))
				return err
			})
		}
	}
	return found, reads.Wait()
}

// Await runs a wait within the timeout.
func (c *Client) Await(ctx context.Context, wait func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	return wait(ctx)
}

// Warnf tells the App of something that was not done, or done in another way.
func (c *Client) Warnf(reason appv1.WarningReason, about *unstructured.Unstructured, format string, args ...any) {
	if c.Warn != nil {
		c.Warn(appv1.Warning{Reason: reason, Object: referenceTo(about), Message: fmt.Sprintf(format, args...)})
	}
}

// place returns the object's resource, and its namespace unless it is cluster-scoped.
func (c *Client) place(ctx context.Context, u *unstructured.Unstructured) (*meta.RESTMapping, string, error) {
	mapping, err := c.Target.Mapping(ctx, u.GroupVersionKind())
	if err != nil || mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return mapping, "", err
	}
	return mapping, c.Object(u).Namespace, nil
}

func (c *Client) resource(ctx context.Context, u *unstructured.Unstructured) (dynamic.ResourceInterface, error) {
	mapping, namespace, err := c.place(ctx, u)
	if err != nil {
		return nil, err
	}
	return c.Target.Dynamic().Resource(mapping.Resource).Namespace(namespace), nil
}

// KindOf returns the object's kind, whatever its version.
func KindOf(u *unstructured.Unstructured) schema.GroupKind { return u.GroupVersionKind().GroupKind() }

func referenceTo(u *unstructured.Unstructured) appv1.ObjectReference {
	if u == nil {
		return appv1.ObjectReference{}
	}
	return appv1.ObjectReference{Kind: u.GetKind(), Namespace: u.GetNamespace(), Name: u.GetName()}
}

// Name returns the object's kind and name, as messages give them.
func Name(u *unstructured.Unstructured) string { return describe(referenceTo(u)) }

func describe(o appv1.ObjectReference) string {
	if o.Namespace == "" {
		return o.Kind + " " + o.Name
	}
	return o.Kind + " " + o.Namespace + "/" + o.Name
}
