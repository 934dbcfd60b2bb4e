package cli

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
)

// createPending creates an App that runs the revision "old" and awaits approval of "new".
func createPending(t *testing.T, namespace, name string, change func(*appv1.App)) *appv1.App {
	t.Helper()
	app := &appv1.App{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       appv1.AppSpec{Catalog: "shop", Name: "nginx", Namespace: "shop", Version: "2.0.0", AutoUpgrade: new(false)},
		Status: appv1.AppStatus{
			ObservedGeneration: 1, Version: "1.0.0", DesiredRevision: "new", AdmittedRevision: "old", DeployedRevision: "old",
			Resolution: appv1.Resolution{Chart: &appv1.Chart{Name: "nginx", Version: "2.0.0"}},
			Delivery:   appv1.Delivery{Installation: appv1.InstallationComplete},
		},
	}
	if change != nil {
		change(app)
	}
	status := app.Status
	NewWithT(t).Expect(testCluster(t).Client.Create(t.Context(), app)).To(Succeed())
	app.Status = status
	NewWithT(t).Expect(testCluster(t).Client.Status().Update(t.Context(), app)).To(Succeed())
	return app
}

func annotationsOf(t *testing.T, object client.Object) map[string]string {
	t.Helper()
	object.SetAnnotations(nil)
	NewWithT(t).Expect(testCluster(t).Client.Get(t.Context(), client.ObjectKeyFromObject(object), object)).To(Succeed())
	return object.GetAnnotations()
}

func TestApproveAndOverrideNameThePendingRevision(t *testing.T) {
	g, namespace := NewWithT(t), testNamespace(t)
	app := createPending(t, namespace, "web", func(app *appv1.App) { app.Annotations = map[string]string{appv1.PausedAnnotation: "true"} })

	g.Expect(executeLive(t, "", "override", "web", "-n", namespace)).To(And(
		succeedsWith("/web overridden: revision new (nginx 1.0.0 -> 2.0.0)"),
		succeedsWith("still paused by the annotation strata.dev/paused"),
		succeedsWith("still needs approval: strata approve web -n "+namespace+" --revision new --kubeconfig "),
	))
	g.Expect(executeLive(t, "", "approve", namespace+"/web", "--revision", "other")).To(failsWith(exitProblem, "is now new, not other"))
	g.Expect(executeLive(t, "", "approve", namespace+"/web", "--revision", "new", "-o", "json")).To(succeedsWith(`"changed": true`))
	g.Expect(executeLive(t, "", "approve", namespace+"/web")).To(succeedsWith("already approved"))
	g.Expect(annotationsOf(t, app)).To(Equal(map[string]string{
		appv1.ApprovedAnnotation: "new", appv1.OverrideAnnotation: "new", appv1.PausedAnnotation: "true",
	}))
}

func TestASpentConsentIsRenewed(t *testing.T) {
	g, kube := NewWithT(t), testCluster(t).Client
	app := createPending(t, testNamespace(t), "web", func(app *appv1.App) {
		app.Annotations = map[string]string{appv1.ApprovedAnnotation: "new", appv1.OverrideAnnotation: "new"}
	})
	name := app.Namespace + "/web"
	// The second round spends the renewals.
	for range 2 {
		app.Status.Delivery.Spent = app.Consents()
		g.Expect(kube.Status().Update(t.Context(), app)).To(Succeed())

		g.Expect(executeLive(t, "", "override", name)).To(And(succeedsWith("web overridden"), succeedsWith("still needs approval")))
		g.Expect(executeLive(t, "", "approve", name)).To(succeedsWith("web approved"))
		renewed := annotationsOf(t, app)
		g.Expect([]appv1.Revision{app.Approved(), app.Overridden()}).To(HaveEach(BeEquivalentTo("new")))
		g.Expect(executeLive(t, "", "approve", name)).To(succeedsWith("already approved"))
		g.Expect(annotationsOf(t, app)).To(Equal(renewed))
	}
}

func TestConsentIsRefusedWhereItWouldMeanNothing(t *testing.T) {
	for name, test := range map[string]struct {
		verb   string
		change func(*appv1.App)
		want   string
	}{
		"current":      {"approve", func(a *appv1.App) { a.Status.DesiredRevision = "old" }, "nothing is pending: revision old (version 1.0.0) is deployed"},
		"stale":        {"approve", func(a *appv1.App) { a.Status.ObservedGeneration = -1 }, "does not describe generation 1 yet"},
		"automatic":    {"approve", func(a *appv1.App) { a.Spec.AutoUpgrade = nil }, "needs no approval"},
		"never run":    {"approve", func(a *appv1.App) { a.Status.DeployedRevision = "" }, "no successful release"},
		"under way":    {"override", func(a *appv1.App) { a.Status.AdmittedRevision, a.Status.Admission.At = "new", new(metav1.NowMicro()) }, "already admitted"},
		"unresolvable": {"override", func(a *appv1.App) { a.Status.Resolution.Problem = &appv1.Problem{Message: "no \x1b[2Jchart"} }, `no revision to deploy: no \x1b[2Jchart`},
	} {
		t.Run(name, func(t *testing.T) {
			app := createPending(t, testNamespace(t), "web", test.change)
			NewWithT(t).Expect(executeLive(t, "", test.verb, "web", "-n", app.Namespace)).To(failsWith(exitProblem, test.want))
			NewWithT(t).Expect(annotationsOf(t, app)).To(BeEmpty())
		})
	}
}

func TestOnlyTheRevisionThatWasReadIsApproved(t *testing.T) {
	g, kube := NewWithT(t), testCluster(t).Client
	meanwhile := func(change func(*appv1.AppStatus)) (read *appv1.App) {
		app := createPending(t, testNamespace(t), "web", nil)
		read = app.DeepCopy()
		change(&app.Status)
		g.Expect(kube.Status().Update(t.Context(), app)).To(Succeed())
		return read
	}

	read := meanwhile(func(s *appv1.AppStatus) { s.DesiredRevision = "newer" })
	_, _, err := approval.give(t.Context(), kube, read, "")
	g.Expect(err).To(MatchError(ContainSubstring("is now newer, not new")))
	g.Expect(annotationsOf(t, read)).To(BeEmpty())

	read = meanwhile(func(s *appv1.AppStatus) { s.Layer = "core" })
	_, _, err = approval.give(t.Context(), kube, read, "")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(annotationsOf(t, read)).To(HaveKeyWithValue(appv1.ApprovedAnnotation, "new"))
}

func TestANamesakeIsNeverTakenByMistake(t *testing.T) {
	g, first, second := NewWithT(t), testNamespace(t), testNamespace(t)
	createPending(t, first, "twin", nil)
	createPending(t, second, "twin", nil)
	createPending(t, second, "single", nil)

	g.Expect(executeLive(t, "", "approve", "single")).To(failsWith(exitProblem, "in the namespace default; try -n "+second))
	g.Expect(executeLive(t, "", "approve", "twin", "-A")).To(failsWith(exitUsage, "choose with -n"))
	g.Expect(executeLive(t, "", "approve", first+"/twin", "-n", second)).To(failsWith(exitUsage, "is not in the namespace"))
	g.Expect(executeLive(t, "", "approve", "absent", "-A")).To(failsWith(exitProblem, "no App is named absent in any namespace"))
	g.Expect(executeLive(t, "", "-A", "approve", "single")).To(succeedsWith(second + "/single approved"))
}

func TestPauseAndResumeTouchOnlyTheirAnnotation(t *testing.T) {
	g := NewWithT(t)
	cluster := &priorityv1.ClusterLayers{ObjectMeta: metav1.ObjectMeta{Namespace: testNamespace(t), Name: "demo", Annotations: map[string]string{"a": "b"}}}
	g.Expect(testCluster(t).Client.Create(t.Context(), cluster)).To(Succeed())
	name := cluster.Namespace + "/demo"

	g.Expect(executeLive(t, "", "pause", name)).To(succeedsWith("cluster " + name + " paused"))
	g.Expect(executeLive(t, "", "pause", name)).To(succeedsWith("already paused"))
	g.Expect(annotationsOf(t, cluster)).To(Equal(map[string]string{"a": "b", appv1.PausedAnnotation: "true"}))
	g.Expect(executeLive(t, "", "resume", name)).To(succeedsWith("resumed"))
	g.Expect(executeLive(t, "", "resume", name, "-o", "yaml")).To(succeedsWith("changed: false"))
	g.Expect(annotationsOf(t, cluster)).To(Equal(map[string]string{"a": "b"}))
	g.Expect(executeLive(t, "", "pause", name+"x")).To(failsWith(exitProblem, "no cluster is named demox"))
}

func TestCompletionOffersNames(t *testing.T) {
	g, namespace := NewWithT(t), testNamespace(t)
	for _, name := range []string{"web", "worker", "db"} {
		createPending(t, namespace, name, nil)
	}
	g.Expect(testCluster(t).Client.Create(t.Context(), &priorityv1.ClusterLayers{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "prod"}})).To(Succeed())
	complete := func(args ...string) string {
		return execute(t, "", append([]string{completerName, "--kubeconfig", testCluster(t).KubeconfigPath}, args...)...).Out
	}
	g.Expect(complete("approve", "-n", namespace, "w")).To(Equal("web\nworker\n:4\n"))
	g.Expect(complete("override", namespace+"/d")).To(Equal(namespace + "/db\n:4\n"))
	g.Expect(complete("pause", "-n", namespace, "")).To(Equal("prod\n:4\n"))
	g.Expect(complete("pause", "-n", namespace, "prod", "")).To(Equal(":4\n"))
	g.Expect(complete("pause", "-n", "kube-s")).To(Equal("kube-system\n:4\n"))
}
