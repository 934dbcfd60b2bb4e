package placement_test

import (
	"cmp"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/placement"
)

var trust = placement.Trust{Namespace: "strata", Trusted: []string{"strata", "org-*"}}

func newApp(namespace, label string, kubeConfig appv1.KubeConfig) *appv1.App {
	return &appv1.App{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "prod-dns", Labels: map[string]string{appv1.ClusterLabel: label}},
		Spec:       appv1.AppSpec{Namespace: "kube-system", KubeConfig: kubeConfig},
	}
}

func TestPlacement(t *testing.T) {
	local, implied := appv1.KubeConfig{InCluster: true}, appv1.KubeConfig{}
	named := appv1.KubeConfig{Secret: &appv1.Reference{Namespace: "clusters", Name: "prod-kubeconfig"}}
	for want, app := range map[string]*appv1.App{
		"org-a/prod via prod-kubeconfig as dns":          newApp("org-a", "prod", implied),
		"prod/prod via prod-kubeconfig as dns":           newApp("prod", "", implied),
		"team/team via team-kubeconfig as prod-dns":      newApp("team", "", implied),
		"clusters/prod via prod-kubeconfig as prod-dns":  newApp("org-a", "", named),
		"clusters/other via prod-kubeconfig as prod-dns": newApp("org-a", "other", named),
		"team/prod via prod-kubeconfig as dns":           newApp("team", "prod", named),
		"org-a/prod via itself as prod-dns":              newApp("org-a", "prod", local),
		"strata/in-cluster via itself as prod-dns":       newApp("org-a", "", local),
		"team/in-cluster via itself as prod-dns":         newApp("team", "", local),
	} {
		p := placement.Of(app, trust)
		NewWithT(t).Expect(fmt.Sprintf("%s via %s as %s", p.Cluster, cmp.Or(p.KubeConfigSecret, "itself"), p.Release.Name)).To(Equal(want))
	}
}

func TestAnyLabelGivesAnObjectNameOfItsOwn(t *testing.T) {
	g := NewWithT(t)
	var seen []string
	for _, label := range []string{"prod-eu", "Prod-EU", "prod_eu", "prod.eu", "prod..eu"} {
		name := placement.Of(newApp("org-a", label, appv1.KubeConfig{}), trust).Cluster.Name
		g.Expect(validation.IsDNS1123Subdomain(name)).To(BeEmpty())
		g.Expect(seen).NotTo(ContainElement(name))
		seen = append(seen, name)
	}
}

func TestAnAdmittedReleaseStaysWhereItIs(t *testing.T) {
	g := NewWithT(t)
	app := newApp("org-a", "other", appv1.KubeConfig{})
	app.Status = appv1.AppStatus{Cluster: "prod", ClusterNamespace: "org-a", KubeConfigSecret: "prod-kubeconfig", ReleaseName: "dns"}
	g.Expect(placement.Of(app, trust).Cluster.Name).To(Equal("other"))

	app.Status.AdmittedRevision = "1"
	g.Expect(placement.Of(app, trust).Claim()).To(Equal("org-a/prod-kubeconfig/kube-system/dns"))
	g.Expect(placement.Move(placement.Of(app, trust), placement.Requested(app, trust))).To(ContainSubstring("from org-a/prod to org-a/other"))
}
