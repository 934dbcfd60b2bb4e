package objects

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/target"
)

// ErrInvalid marks an object that the server refuses for what it is, however often it is sent.
var ErrInvalid = errors.New("the server refuses it")

// Apply writes the objects in order, those of one kind together, and returns the server's answers. It goes on after a
// failure, since an object may be refused only until a later one, such as its webhook's workload, exists.
func (c *Client) Apply(ctx context.Context, found []Found) ([]*unstructured.Unstructured, error) {
	c.applying = true
	defer func() { c.applying = false }()
	written, errs := make([]*unstructured.Unstructured, len(found)), make([]error, len(found))
	for start, end := 0, 0; start < len(found); start = end {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		var writes errgroup.Group
		writes.SetLimit(concurrency)
		for ; end < len(found) && KindOf(found[end].Wanted) == KindOf(found[start].Wanted); end++ {
			i := end
			// A Job that has failed would fail every attempt, and cannot be made to run again.
			if live := found[i].Live; live != nil && hasFailed(live) {
				if err := c.DeleteAndWait(ctx, live); err != nil {
					return nil, errors.Join(err, writes.Wait())
				}
				found[i].Live = nil
			}
			writes.Go(func() error {
				written[i], errs[i] = c.write(ctx, found[i], c.ClientSide)
				return nil
			})
		}
		_ = writes.Wait() // The errors are in errs.
		wasServerSide := !c.ClientSide
		for i := start; i < end; i++ {
			if errs[i] != nil {
				written[i], errs[i] = c.writeAnotherWay(ctx, found[i], errs[i], wasServerSide)
			}
			if target.IsUnreachable(errs[i]) {
				return nil, errs[i]
			}
		}
	}
	return written, errors.Join(errs...)
}

// Only their texts tell these answers from others of the same status.
var (
	// untypable is the internal error for an object that cannot be merged, as one with an unknown field.
	untypable = regexp.MustCompile(`failed to create typed (patch|live) object`)
	// denied is the answer of a webhook or an admission policy, which may allow the same object later.
	denied = regexp.MustCompile(`denied (the )?request`)
)

func isInvalid(err error) bool {
	return (apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || untypable.MatchString(err.Error())) && !denied.MatchString(err.Error())
}

// writeAnotherWay takes up an object whose write has failed with that error.
func (c *Client) writeAnotherWay(ctx context.Context, f Found, err error, serverSide bool) (*unstructured.Unstructured, error) {
	if refusal := err; serverSide && isInvalid(refusal) {
		var written *unstructured.Unstructured
		if written, err = c.write(ctx, f, true); err == nil {
			c.ClientSide = true
			c.WarnOfClientSide(written, WithoutValues(refusal.Error()))
			return written, nil
		}
	}
	if f.Live != nil && c.refusesOnlyTheChange(ctx, f.Wanted, err) {
		if err := c.MakeWay(ctx, f.Live, err.Error()); err != nil {
			return nil, err
		}
		return c.write(ctx, Found{Wanted: f.Wanted}, c.ClientSide)
	}
	if isInvalid(err) {
		err = fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return nil, fmt.Errorf("applying %s: %w", c.Object(f.Wanted), withoutValues{err})
}

// WarnOfClientSide tells the App that the release has gone over to client-side apply. The object may be nil.
func (c *Client) WarnOfClientSide(about *unstructured.Unstructured, refusal string) {
	what := "an object"
	if about != nil {
		what = Name(about)
	}
	c.Warnf(appv1.WarningClientSideApply, about, "the release is applied client-side from now on, which drops unknown fields, because "+
		"the server refused to apply %s server-side; correct the chart or its values if this matters: %s", what, refusal)
}
