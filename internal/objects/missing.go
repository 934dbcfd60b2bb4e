package objects

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"strata.dev/strata/pkg/health"
)

// Missing reads a manifest that has been applied, and returns the objects that must be applied again, and the others
// as they are now. A Job is applied again only if it is among the unfinished: a completed one may have been cleaned up.
func (c *Client) Missing(ctx context.Context, manifest []*unstructured.Unstructured, unfinished Set) (missing []Found, live []*unstructured.Unstructured, _ error) {
	found, err := c.Read(ctx, manifest)
	if err != nil {
		return nil, nil, err
	}
	for _, f := range found {
		done := KindOf(f.Wanted) == JobKind && unfinished[c.ID(f.Wanted)] == nil
		if f.Live != nil && (done || !hasFailed(f.Live)) {
			live = append(live, f.Live)
			continue
		}
		// Kubernetes may have dropped one of its own kinds since the manifest was rendered.
		_, _, err := c.place(ctx, f.Wanted)
		if dropped := meta.IsNoMatchError(err) && !isCustom(f.Wanted); f.Wanted.GetName() != "" && !done && !dropped {
			missing = append(missing, f)
		}
	}
	return missing, live, nil
}

func hasFailed(live *unstructured.Unstructured) bool {
	return KindOf(live) == JobKind && health.OutcomeOf(live) == health.Failed
}
