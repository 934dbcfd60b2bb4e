package scenarios

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/backend/flux"
	"strata.dev/strata/pkg/backend/helm"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/fluxwatch"
	"strata.dev/strata/pkg/revision"
	"strata.dev/strata/pkg/target"
)

// startFluxBackend runs a backend in the test's own process, for the scenario's namespace.
func startFluxBackend(s *Scenario) *flux.Backend {
	config, namespaces := s.Management.Config, []string{s.Namespace}
	releases, err := fluxwatch.HelmReleases(config, namespaces)
	s.Must(err)
	apps, err := cache.New(config, cache.Options{Scheme: localcluster.NewScheme(), DefaultNamespaces: map[string]cache.Config{s.Namespace: {}}})
	s.Must(err)
	b, err := flux.New(flux.Options{Config: config, Namespace: s.Namespace, WatchNamespaces: namespaces, HelmReleases: releases, Cache: apps, Storage: helm.New()})
	s.Must(err)
	for _, run := range []func(context.Context) error{releases.Start, apps.Start, b.Start} {
		go func() { _ = run(s.Context()) }() // Each ends with the test.
	}
	return b
}

func TestFluxIsSetToWorkOnlyIfTheChangeMayBegin(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		b := startFluxBackend(s)
		pool, err := target.NewPool(s.Management.Config)
		s.Must(err)
		release := backend.Release{
			App: s.App("web", Core, InCluster), Key: types.NamespacedName{Namespace: s.ReleaseNamespace, Name: "web"}, Target: pool.Local(), Waiting: func(string) {},
		}
		change := backend.Change{
			Catalog: s.Catalog(CatalogName, s.Repository.URL), Repository: catalog.Repository{URL: s.Repository.URL, Entry: ChartName, Version: "1.0.0"}, Wait: true,
		}
		change.Chart, err = catalog.Load(workloadAt("1.0.0").Archive())
		s.Must(err)
		change.Revision, err = revision.Of(revision.Content{Chart: ChartName, Version: "1.0.0", ReleaseName: "web", ReleaseNamespace: s.ReleaseNamespace})
		s.Must(err)
		errHeld := errors.New("an earlier layer is unfit")
		deploy := func(allowed int) error {
			change.MayBegin = func(context.Context) error {
				if allowed--; allowed < 0 {
					return errHeld
				}
				return nil
			}
			_, err := b.Deploy(s.Context(), release, change)
			return err
		}

		s.Expect(deploy(0)).To(MatchError(errHeld))
		s.Expect(s.Cluster.Client.Get(s.Context(), types.NamespacedName{Name: s.ReleaseNamespace}, &corev1.Namespace{})).To(MatchError(apierrors.IsNotFound, "IsNotFound"))
		s.Expect(deploy(2)).To(MatchError(errHeld), "it is asked once more after the chart has been fetched and its CRDs applied")
		expectNoHelmRelease(s, "web")
		s.Expect(deploy(3)).To(Succeed())
		s.Expect(deploy(0)).To(Succeed(), "the release has a record of the revision")

		s.Expect(s.Helm("uninstall", "web")).To(HaveField("Code", 0))
		mark := s.Mark()
		s.Expect(deploy(0)).To(MatchError(errHeld))
		s.ExpectHeld(mark)
	}, onlyFlux)
}
