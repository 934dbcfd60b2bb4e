package objects

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/judge"
	"strata.dev/strata/pkg/health"
)

// Rules holds how the objects of a manifest are judged. It is far smaller than the manifest.
type Rules struct {
	client *Client
	byID   map[ID]judge.Rules
	checks []appv1.HealthCheck
}

// RulesOf returns the rules for a manifest's objects.
func (c *Client) RulesOf(manifest []*unstructured.Unstructured, checks []appv1.HealthCheck) Rules {
	r := Rules{c, map[ID]judge.Rules{}, checks}
	for i, rules := range judge.RulesOf(manifest) {
		r.byID[c.ID(manifest[i])] = rules
	}
	return r
}

// For returns those of one object, as the manifest or the server has it.
func (r Rules) For(u *unstructured.Unstructured) judge.Rules {
	rules := r.byID[r.client.ID(u)]
	rules.Check = judge.Match(r.checks, KindOf(u), u.GetName())
	return rules
}

// Seen returns live objects of the manifest with their rules.
func (r Rules) Seen(live []*unstructured.Unstructured) []health.Seen {
	seen := make([]health.Seen, len(live))
	for i, u := range live {
		seen[i] = health.Seen{Object: r.client.Object(u), Live: u}
		seen[i].Rules = r.For(u)
	}
	return seen
}

// AwaitReady is health.WaitFrom within the timeout.
func (c *Client) AwaitReady(ctx context.Context, seen []health.Seen) (respecified bool, _ error) {
	err := c.Await(ctx, func(ctx context.Context) (err error) {
		respecified, err = health.WaitFrom(ctx, c.Target, seen, c.Waiting)
		return err
	})
	return respecified, err
}
