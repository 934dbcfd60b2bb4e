package objects

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/health"
)

// refusesOnlyTheChange reports whether the server, which refused to update an object, would create it. The wording of
// such a refusal differs by kind, and a CRD's rule may use any. This way nothing is deleted that could not be created again.
func (c *Client) refusesOnlyTheChange(ctx context.Context, wanted *unstructured.Unstructured, err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil {
		return false
	}
	// An admission policy's denial names no field.
	if !slices.ContainsFunc(status.ErrStatus.Details.Causes, func(cause metav1.StatusCause) bool { return cause.Field != "" }) {
		return false
	}
	_, err = c.create(ctx, wanted, metav1.DryRunAll)
	return apierrors.IsAlreadyExists(err)
}

// MakeWay deletes an object that cannot be changed in place, if it may be replaced. Otherwise it returns a
// *RefusedError that gives the server's refusal.
func (c *Client) MakeWay(ctx context.Context, live *unstructured.Unstructured, refusal string) error {
	reason, advice := appv1.RefusalImmutable, "undo the change, or set spec.upgrade.recreate: true to have it deleted and created again"
	// A Job of a revision that never succeeded may be what the change is to fix.
	spent := KindOf(live) == JobKind && (health.OutcomeOf(live) != health.Unfinished || c.unfinishedHas(c.ID(live)))
	switch owner := OwnerOf(live); {
	case owner != "" && owner != c.Key.String() && !c.App.Spec.TakeOwnership:
		return NotOwned(referenceTo(live), owner)
	case holdsData(live):
		reason, advice = appv1.RefusalIrreplaceable, "undo the change, or move its data and delete it yourself"
	case spent || c.App.Spec.Upgrade.Recreate:
		return c.DeleteAndWait(ctx, live)
	}
	return &RefusedError{
		appv1.Refusal{Reason: reason, Object: referenceTo(live)},
		fmt.Sprintf("%s cannot be changed in place; %s: %s", Name(live), advice, WithoutValues(refusal)),
	}
}

// holdsData reports whether deleting the object would delete what no chart can bring back.
func holdsData(live *unstructured.Unstructured) bool {
	switch KindOf(live) {
	case CRDKind, NamespaceKind, schema.GroupKind{Kind: "PersistentVolumeClaim"}, schema.GroupKind{Kind: "PersistentVolume"}:
		return true
	case schema.GroupKind{Group: "apps", Kind: "StatefulSet"}:
		claims, _, _ := unstructured.NestedString(live.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
		return claims == "Delete"
	}
	return false
}

// quotedObject matches a refused value that is a whole structure, such as a Pod template, in JSON or in Go's syntax. The
// refusal of a patch quotes the whole live object, even a Secret with passwords that no redaction knows of.
var quotedObject = regexp.MustCompile(`Invalid value: ([\w.*\[\]]*\{.*?\}|"(\{|map\[)(?:[^"\\]|\\.)*"): `)

// WithoutValues leaves a refusal's field and cause. Unlike shortening, it leaves no half of a secret.
func WithoutValues(refusal string) string { return quotedObject.ReplaceAllString(refusal, "") }

type withoutValues struct{ error }

func (e withoutValues) Error() string { return WithoutValues(e.error.Error()) }
func (e withoutValues) Unwrap() error { return e.error }
