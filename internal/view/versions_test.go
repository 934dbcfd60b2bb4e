package view_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/internal/view"
	. "strata.dev/strata/internal/view/viewtest"
)

// shops runs shop 1.0.0 on dev, eu, us-1 and us-2, in three stages.
func shops() *World {
	w := New()
	w.Policy("customer").Strategy.Stages = &[]priorityv1.Stage{{Clusters: []string{"dev"}, Soak: "1h"}, {Clusters: []string{"unused"}}, {Clusters: []string{"eu"}}}
	for _, cluster := range []string{"dev", "eu", "us-1", "us-2"} {
		w.AddOn(cluster, cluster+"-shop", "customer").Spec.Wait = new(false)
	}
	w.RollOut()
	return w
}

func promote(w *World) {
	for _, a := range w.Apps {
		w.Ask(a.Name, "2.0.0")
	}
	w.Settle()
}

func groupsOf(a view.AppVersions) (lines []string) {
	for _, g := range a.Groups {
		clusters := strings.ReplaceAll(strings.Join(g.Clusters, ","), Namespace+"/", "")
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(clusters, g.Running, g.Change, g.Pending, g.State, g.Wait)), " "))
	}
	return lines
}

func stagesOf(a view.AppVersions) (text string) {
	for _, p := range a.Promotions {
		text += p.Policy + " " + p.Version
		for _, s := range p.Stages {
			text += fmt.Sprintf(", %d %s %d/%d", s.Number, s.State, s.Upgraded, s.Apps)
		}
	}
	return text
}

func TestVersionsOfOneApp(t *testing.T) {
	const held = "eu,us-1,us-2 1.0.0 Upgrade 2.0.0 Deployed waits for an earlier stage: dev "
	for name, c := range map[string]struct {
		arrange func(*World)
		groups  []string
		stages  string
	}{
		"settled, however the version is spelt": {
			arrange: func(w *World) { w.App("eu-shop").Status.Version = "v1.0.0" },
			groups:  []string{"dev,eu,us-1,us-2 1.0.0 Deployed"},
		},
		"the first stage upgrades": {
			arrange: promote,
			groups:  []string{held + "has a change pending", "dev 1.0.0 Upgrade 2.0.0 Deploying"},
			stages:  "customer 2.0.0, 1 Upgrading 0/1, 3 Waiting 0/1, 4 Waiting 0/2",
		},
		"it fails": {
			arrange: func(w *World) { promote(w); w.Fail("dev-shop", "boom") },
			groups:  []string{"dev 1.0.0 Upgrade 2.0.0 Failed", held + "has failed to deploy the App"},
			stages:  "customer 2.0.0, 1 Stuck 0/1, 3 Waiting 0/1, 4 Waiting 0/2",
		},
		"it is paused once it has the version": {
			arrange: func(w *World) {
				promote(w)
				w.Deliver("dev-shop")
				w.Layers[Key("dev")].Annotations = map[string]string{appv1.PausedAnnotation: "true"}
			},
			groups: []string{"dev 2.0.0 Deployed", held + "is paused"},
			stages: "customer 2.0.0, 1 Holding 1/1, 3 Waiting 0/1, 4 Waiting 0/2",
		},
		"it was not asked to upgrade": {
			arrange: func(w *World) { w.Ask("eu-shop", "2.0.0"); w.Settle() },
			groups:  []string{"eu 1.0.0 Upgrade 2.0.0 Deployed waits for an earlier stage: dev runs 1.0.0, not 2.0.0", "dev,us-1,us-2 1.0.0 Deployed"},
			stages:  "customer 2.0.0, 1 Waiting 0/1, 3 Waiting 0/1, 4 Waiting 0/2",
		},
		"the last stage upgrades": {
			arrange: func(w *World) {
				promote(w)
				w.Deliver("dev-shop")
				w.Pass(time.Hour)
				w.Deliver("eu-shop")
				w.Deliver("us-1-shop")
			},
			groups: []string{"us-2 1.0.0 Upgrade 2.0.0 Deploying", "dev,eu,us-1 2.0.0 Deployed"},
			stages: "customer 2.0.0, 1 Done 1/1, 3 Done 1/1, 4 Upgrading 1/2",
		},
		"only values change": {
			arrange: func(w *World) {
				w.App("us-2-shop").Spec.AutoUpgrade, w.App("us-2-shop").Status.DesiredRevision = new(false), "other-values"
			},
			groups: []string{"us-2 1.0.0 Values 1.0.0 Deployed awaits approval", "dev,eu,us-1 1.0.0 Deployed"},
			stages: "customer 1.0.0, 1 Done 1/1, 3 Done 1/1, 4 Waiting 1/2",
		},
		"invalid, deleted and new": {
			arrange: func(w *World) {
				w.Ask("dev-shop", "9.x")
				w.Break("dev-shop", appv1.ReasonInvalid, "no such version")
				w.Delete("eu-shop")
				w.AddOn("new", "new-cni", "core").Spec.Name = "cni"
				w.AddOn("new", "new-shop", "customer")
				w.Settle()
			},
			groups: []string{
				"dev 1.0.0 Unresolved 9.x Invalid", "eu 1.0.0 Uninstall Deleting", "new Install 1.0.0 WaitingForLayer waits for layer core", "us-1,us-2 1.0.0 Deployed",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			g, w := NewWithT(t), shops()
			c.arrange(w)
			w.Schedule()
			v := w.Model().Versions("", "shop")
			g.Expect(v.Apps).To(HaveLen(1))
			g.Expect(groupsOf(v.Apps[0])).To(Equal(c.groups))
			g.Expect(stagesOf(v.Apps[0])).To(Equal(c.stages))
			g.Expect(v.Limit).To(BeEmpty())

			reported := w.CustomerModel().Versions("", "shop")
			g.Expect(groupsOf(reported.Apps[0])).To(Equal(c.groups), "a reader of one namespace sees the same, but no policy")
			g.Expect(reported.Apps[0].Promotions).To(BeEmpty())
			g.Expect(reported.Limit).NotTo(BeEmpty())
		})
	}
}

func TestASoakingStageSaysUntilWhen(t *testing.T) {
	g, w := NewWithT(t), shops()
	promote(w)
	w.Deliver("dev-shop")
	end := w.Now.Add(time.Hour)
	w.Pass(time.Minute)
	shop := w.Model().Versions("", "").Apps[0]
	g.Expect(shop.Promotions[0].Stages[0]).To(Equal(view.PromotionStage{
		Number: 1, Match: []string{"dev"}, Soak: "1h", State: view.StageSoaking, Tone: view.ToneActive, Until: end, Apps: 1, Upgraded: 1,
	}))
	g.Expect(shop.Usual).To(Equal("1.0.0"))
	g.Expect(shop.Groups).To(HaveExactElements(HaveField("Outlier", true), HaveField("Until", end), HaveField("Until", BeZero())))
}

func TestANamespaceCountsOnlyTheStagesThatHoldIt(t *testing.T) {
	g, w := NewWithT(t), New()
	w.Policy("customer").Strategy.Stages = &[]priorityv1.Stage{{Clusters: []string{"dev-*"}}}
	w.AddOn("dev-1", "dev-1-shop", "customer").Namespace = "strata"
	w.AddOn("dev-2", "dev-2-shop", "customer").Namespace = "stranger"
	w.Add("shop", "customer")
	upgrade(w, "shop")
	w.Settle()
	v := w.Model().Versions(Namespace, "")
	g.Expect(v.Clusters).To(Equal([]string{"org/prod"}))
	g.Expect(stagesOf(v.Apps[0])).To(Equal("customer 2.0.0, 1 Waiting 0/1, 2 Waiting 0/1"))
}

func TestVersionsPairAHelmReleaseWithAnApp(t *testing.T) {
	g, w := NewWithT(t), New()
	w.Settings.OrderHelmReleases = true
	w.AddOn("dev", "dev-shop", "customer")
	hr := &helmv2.HelmRelease{
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: "shop"},
		Spec:       helmv2.HelmReleaseSpec{Chart: &helmv2.HelmChartTemplate{Spec: helmv2.HelmChartTemplateSpec{Chart: "shop", Version: "1.x"}}},
	}
	release := ordered.Release{HelmRelease: hr}
	app := release.App()
	app.Status.Delivery.Installation, app.Status.DesiredRevision = appv1.InstallationAbsent, release.Revision()
	app.Status.Resolution.Chart = &appv1.Chart{Name: "shop", Version: "1.x"}
	w.Apps = append(w.Apps, app)
	w.RollOut()
	app.Status.Version = "1.4.0"
	shown := func() []string {
		status, err := ordered.Storing(app)
		g.Expect(err).NotTo(HaveOccurred())
		hr.Annotations = status
		objects := w.Objects()
		objects.Apps, objects.HelmReleases = w.Apps[:1], []*helmv2.HelmRelease{hr}
		return groupsOf(view.New(objects, w.Now).Versions("", "helmrelease/shop").Apps[0])
	}
	g.Expect(shown()).To(Equal([]string{"dev 1.0.0 Deployed", "in-cluster 1.4.0 Deployed"}))

	hr.Spec.Values, hr.Spec.Suspend = &apiextensionsv1.JSON{Raw: []byte(`{"replicas":2}`)}, true
	app.Status.DesiredRevision = release.Revision()
	g.Expect(shown()).To(ContainElement("in-cluster 1.4.0 Values 1.4.0 Paused the App is paused"), "its range is no new version")
}

func TestVersionsOfALargeFleetAreSmallAndLeadWithTheOutliers(t *testing.T) {
	g, w := NewWithT(t), New()
	for c := range 340 {
		for a := range 30 {
			w.AddOn(fmt.Sprintf("prod-%03d", c), fmt.Sprintf("prod-%03d-app%02d", c, a), "core")
		}
	}
	w.Ask("prod-200-app20", "0.9.0")
	w.Ask("prod-100-app29", "1.1.0")
	w.RollOut()
	w.SetHealth("prod-300-app25", appv1.ReasonUnhealthy, "Deployment app25 has no ready Pod")
	w.Schedule()
	m := w.Model()

	v := m.Versions("", "")
	g.Expect(v.Clusters).To(HaveLen(340))
	g.Expect(v.Apps).To(HaveLen(30))
	g.Expect(v.Apps[:4]).To(HaveExactElements(HaveField("Release", "app25"), HaveField("Release", "app20"), HaveField("Release", "app29"), HaveField("Release", "app00")))
	g.Expect(v.Apps[1].Groups[0].Clusters).To(Equal([]string{"org/prod-200"}))
	encoded, err := json.Marshal(v)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(len(encoded)).To(BeNumerically("<", 200<<10))

	named := m.Versions("", "prod-007-app20")
	g.Expect(named.Apps).To(HaveLen(1))
	g.Expect(named.Apps[0].Groups[1].Apps).To(HaveLen(339))
	g.Expect(m.Versions("elsewhere", "").Apps).To(BeEmpty())
}
