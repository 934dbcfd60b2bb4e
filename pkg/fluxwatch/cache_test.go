package fluxwatch_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/internal/crdtest"
	"strata.dev/strata/pkg/fluxwatch"
)

func start(t *testing.T, config *rest.Config, namespaces ...string) *fluxwatch.Cache[*helmv2.HelmRelease] {
	t.Helper()
	g := NewWithT(t)
	cache, err := fluxwatch.HelmReleases(config, namespaces)
	g.Expect(err).NotTo(HaveOccurred())
	var running sync.WaitGroup
	running.Go(func() { g.Expect(cache.Start(t.Context())).To(Succeed()) })
	t.Cleanup(running.Wait)
	g.Expect(cache.Wait(t.Context())).To(Succeed())
	return cache
}

func TestTheCacheFollowsItsCRDAndItsRights(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	g.SetDefaultEventuallyTimeout(2 * time.Minute)
	g.SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	cluster, err := localcluster.Start(localcluster.Options{Bare: true})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(cluster.Stop()).To(Succeed()) })

	// The confined cache may see one namespace, and no CRD.
	limited, err := cluster.UserConfig("confined")
	g.Expect(err).NotTo(HaveOccurred())
	whole, confined := start(t, cluster.Config), start(t, limited, "default")
	var announcements atomic.Int32
	whole.OnAvailability(func() { announcements.Add(1) })
	changes := make(chan string, 10)
	confined.OnChange(func(before, after *helmv2.HelmRelease) { changes <- fmt.Sprint(before != nil, after != nil) })
	g.Expect(whole.Err()).To(MatchError(fluxwatch.ErrNotServed))
	g.Expect(confined.Err()).To(MatchError(apierrors.IsForbidden, "IsForbidden"))

	role := metav1.ObjectMeta{Namespace: "default", Name: "reader"}
	g.Expect(cluster.Client.Create(ctx, &rbacv1.Role{ObjectMeta: role, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{helmv2.GroupVersion.Group}, Resources: []string{"helmreleases"}, Verbs: []string{"list", "watch"}},
	}})).To(Succeed())
	g.Expect(cluster.Client.Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: role, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: role.Name}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "confined"}},
	})).To(Succeed())
	g.Eventually(confined.Err).Should(MatchError(fluxwatch.ErrNotServed))

	g.Expect(cluster.Client.Create(ctx, crdtest.Schemaless(helmv2.GroupVersion, helmv2.HelmReleaseKind))).To(Succeed())
	g.Eventually(whole.Err).Should(Succeed())
	g.Eventually(confined.Err).Should(Succeed())
	g.Eventually(announcements.Load).Should(BeEquivalentTo(1))

	for _, namespace := range []string{"kube-system", "default"} {
		g.Eventually(func() error {
			return cluster.Client.Create(ctx, &helmv2.HelmRelease{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "cni"},
				Spec:       helmv2.HelmReleaseSpec{Values: &apiextensionsv1.JSON{Raw: []byte(`{"large":true}`)}},
			})
		}).Should(Succeed())
	}
	g.Eventually(changes).Should(Receive(Equal("false true")))
	g.Eventually(whole.List).WithArguments("").Should(HaveLen(2))
	g.Expect(whole.List("default")).To(HaveLen(1))
	g.Expect(confined.List("")).To(HaveLen(1))
	g.Expect(confined.Get(types.NamespacedName{Namespace: "kube-system", Name: "cni"})).To(BeNil())
	g.Expect(confined.Get(types.NamespacedName{Namespace: "default", Name: "cni"})).To(HaveField("Spec.Values.Raw", Not(ContainSubstring("large"))))

	g.Expect(cluster.Client.Delete(ctx, crdtest.Schemaless(helmv2.GroupVersion, helmv2.HelmReleaseKind))).To(Succeed())
	g.Eventually(changes).Should(Receive(Equal("true false")))
	g.Eventually(whole.Err).Should(MatchError(fluxwatch.ErrNotServed))
	g.Expect(whole.List("")).To(BeEmpty())

	g.Expect(cluster.Client.Create(ctx, crdtest.Schemaless(helmv2.GroupVersion, helmv2.HelmReleaseKind))).To(Succeed())
	g.Eventually(whole.Err).Should(Succeed())
}
