package deployer

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// ahead is an API server that has a newer App than the cache shows.
type ahead struct {
	client.Reader
	app *appv1.App
}

func (a ahead) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	a.app.DeepCopyInto(into.(*appv1.App))
	return nil
}

func TestAStaleCacheStartsNothing(t *testing.T) {
	upgrading := []edit{runs("a"), admits("b", appv1.OperationUpgrade, 1)}
	removing := []edit{runs("a"), deleted(appv1.RemovalUninstall)}
	unsharded, _ := labels.Parse("!" + appv1.ShardLabel)
	for _, test := range []struct {
		name      string
		cached    []edit
		meanwhile edit
		want      error
	}{
		{"only the spec changed", upgrading, desires("c"), nil},
		{"delivered by the last leader", upgrading, runs("b"), errCalledOff},
		{"superseded", upgrading, admits("c", appv1.OperationUpgrade, 2), errCalledOff},
		{"paused", upgrading, annotated(appv1.PausedAnnotation, "true"), errCalledOff},
		{"deleted", upgrading, deleted(""), errCalledOff},
		{"moved to a shard", upgrading, func(app *appv1.App) { app.Labels[appv1.ShardLabel] = "eu" }, errCalledOff},
		{"given another account", upgrading, func(app *appv1.App) { app.Spec.ServiceAccountName = "other" }, errCalledOff},
		{"still to be uninstalled", removing, desires("a"), nil},
		{"orphaned", removing, func(app *appv1.App) { app.Spec.DeletionPolicy = appv1.DeletionOrphan }, errCalledOff},
		{"replaced by an App of the same name", removing, func(app *appv1.App) { app.UID = "new" }, errCalledOff},
	} {
		t.Run(test.name, func(t *testing.T) {
			cached, live := newApp(test.cached...), newApp(test.cached...)
			test.meanwhile(live)
			d := &Deployer{Options: Options{Served: unsharded}, live: ahead{app: live}, computing: newLimiter(1)}
			try := &attempt{actor: &actor{Deployer: d}, app: cached, operation: &operation{task: taskOf(cached)}}

			err := try.begin(t.Context())
			try.stopComputing()

			NewWithT(t).Expect([]error{err}).To(Equal([]error{test.want}))
		})
	}
}
