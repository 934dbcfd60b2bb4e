package ordered_test

import (
	"fmt"
	"maps"
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/randfill"
	"sigs.k8s.io/yaml"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/internal/view"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
	"strata.dev/strata/pkg/snapshot"
)

var trust = placement.Trust{Namespace: "strata", Trusted: []string{"platform"}}

func decode[T any](text string) *T {
	into := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
		panic(err)
	}
	return into
}

// fixture is a HelmRelease that Flux has delivered through an open gate, with its source and its status.
type fixture struct {
	hr     *helmv2.HelmRelease
	source *sourcev1.OCIRepository
	status appv1.AppStatus
}

func newFixture(namespace string) *fixture {
	f := &fixture{hr: decode[helmv2.HelmRelease](`
metadata: {name: cni, namespace: ` + namespace + `, uid: u, generation: 1, annotations: {}}
spec:
  interval: 1h
  chartRef: {kind: OCIRepository, name: cni, namespace: platform}
  values: {a: 1}
  dependsOn: [{name: strata-gate, namespace: strata, readyExpr: strata.dev/admitted}]
status:
  observedGeneration: 1
  lastAttemptedGeneration: 1
  lastAttemptedRevision: 1.0.0+aaa
  lastAttemptedRevisionDigest: "sha256:aaa"
  conditions: [{type: Ready, status: "True", observedGeneration: 1}]
  history: [{version: 1, status: deployed, chartVersion: 1.0.0+aaa}]`), source: decode[sourcev1.OCIRepository](`
metadata: {name: cni, namespace: platform, uid: s, generation: 1, annotations: {}, labels: {strata.dev/ordered-by: strata}}
spec: {interval: 1h, url: "oci://registry.example/cni", ref: {tag: 1.0.0}}
status: {observedGeneration: 1, artifact: {revision: "1.0.0@sha256:aaa"}}`)}
	f.annotate(f.release().Opening())
	f.status = appv1.AppStatus{AdmittedRevision: f.release().Revision(), DeployedRevision: f.release().Revision()}
	f.status.Delivery.Installation = appv1.InstallationComplete
	return f
}

func (f *fixture) release() ordered.Release {
	hr := f.hr.DeepCopy()
	ordered.Trim(hr)
	stored, _ := ordered.Storing(&appv1.App{ObjectMeta: hr.ObjectMeta, Status: f.status})
	maps.Copy(hr.Annotations, stored)
	return ordered.Release{HelmRelease: hr, Source: ordered.SourceOf(f.source)}
}

// annotate also has Flux handle the request.
func (f *fixture) annotate(changes ordered.Annotations) {
	maps.Copy(f.hr.Annotations, changes)
	f.hr.Status.LastHandledReconcileAt = f.hr.Annotations[fluxmeta.ReconcileRequestAnnotation]
}

func (f *fixture) setValues(text string) {
	f.hr.Generation, f.hr.Spec.Values.Raw = f.hr.Generation+1, []byte(text)
}

// setTag is an edit that the admission policy holds.
func (f *fixture) setTag(tag string) {
	s := f.source
	s.Spec.Reference.Tag, s.Spec.Suspend, s.Annotations[ordered.HeldAnnotation] = tag, true, "true"
	s.Generation++
	s.Status.ObservedGeneration++
}

func (f *fixture) admit() {
	f.status.AdmittedRevision, f.status.Admission = f.release().Revision(), appv1.Admission{At: new(metav1.NowMicro()), Chart: &appv1.Chart{}}
}

// The revision is stored, and another for the same specs would have every HelmRelease go through its gate again.
func TestTheRevisionIsPinned(t *testing.T) {
	g, f := NewWithT(t), newFixture("platform")
	g.Expect(f.release().Revision()).To(BeEquivalentTo("6b4969e83dbc2641a0de"))
	f.hr.Spec.Suspend, f.hr.Spec.DependsOn = true, nil
	f.setTag("1.0.0")
	twice := f.release()
	ordered.Trim(twice.HelmRelease)
	g.Expect(twice.Revision()).To(BeEquivalentTo("6b4969e83dbc2641a0de"))
}

func TestTheGateBetweenAdmissions(t *testing.T) {
	const opens, closes, stays = "opens", "closes", "stays"
	for name, c := range map[string]struct {
		change func(*fixture)
		want   string
	}{
		"nothing has changed":   {func(*fixture) {}, stays},
		"its values are edited": {func(f *fixture) { f.setValues(`{"a":2}`) }, stays},
		"that edit is undone":   {func(f *fixture) { f.setValues(`{"a":2}`); f.setValues(`{"a":1}`) }, opens},
		"it goes back to a revision that has failed": {func(f *fixture) {
			f.setValues(`{"a":2}`)
			f.annotate(f.release().Opening())
			f.setValues(`{"a":3}`)
			f.setValues(`{"a":2}`)
		}, stays},
		"it goes back to the deployed revision, past one that has failed": {func(f *fixture) {
			f.setValues(`{"a":2}`)
			f.annotate(f.release().Opening())
			f.setValues(`{"a":1}`)
		}, stays},
		"the policy has added an open gate": {func(f *fixture) {
			f.hr.Generation, f.status = 2, appv1.AppStatus{}
			f.hr.Annotations = map[string]string{ordered.AdmittedAnnotation: "u/2"}
		}, stays},
		"its source is held": {func(f *fixture) { f.setTag("2.0.0") }, stays},
		"its source is gone": {func(f *fixture) { f.source = nil }, closes},
		"its source is replaced": {func(f *fixture) {
			f.source.Spec.Reference.Tag, f.source.Status = "2.0.0", sourcev1.OCIRepositoryStatus{}
		}, closes},
		"a person suspends that":    {func(f *fixture) { f.source.Spec.Suspend = true }, opens},
		"its release is gone":       {func(f *fixture) { f.status.Delivery.Installation = appv1.InstallationAbsent }, closes},
		"a paused change is closed": {func(f *fixture) { f.admit(); f.annotate(ordered.Closing()) }, stays},
		"it has just got its gate":  {func(f *fixture) { f.hr.Generation++; clear(f.hr.Annotations) }, opens},
		"it is restored from a backup": {func(f *fixture) {
			f.hr.UID, f.hr.Status, f.status = "other", helmv2.HelmReleaseStatus{}, appv1.AppStatus{}
		}, stays},
		"its source is back at its tag, and holds another's chart": {func(f *fixture) {
			f.annotate(ordered.Closing())
			f.source.Status.Artifact.Revision = "2.0.0@sha256:bbb"
			f.setTag("1.0.0")
		}, stays},
	} {
		f := newFixture("platform")
		c.change(f)
		got, changes := stays, f.release().NextGate(&f.status)
		if changes != nil {
			got = map[bool]string{true: closes, false: opens}[changes[ordered.AdmittedAnnotation] == ""]
		}
		NewWithT(t).Expect(got).To(Equal(c.want), name)
	}
}

func TestASourceIsResumedOnlyOnceFluxHoldsAllWhoShareIt(t *testing.T) {
	g, first, later, tenant := NewWithT(t), newFixture("platform"), newFixture("platform"), newFixture("tenant")
	later.source, tenant.source = first.source, first.source
	plan := func(users ...*fixture) ordered.SourcePlan {
		var releases []ordered.Release
		for _, user := range users {
			releases = append(releases, user.release())
		}
		return ordered.PlanSource(ordered.SourceOf(first.source), releases, trust)
	}
	first.setTag("2.0.0")
	g.Expect(plan(tenant)).To(And(HaveField("Mark", false), HaveField("Resume", true)))
	tenant.admit()
	g.Expect(plan(first, later, tenant)).To(And(HaveField("Mark", true), HaveField("Resume", false), HaveField("Close", BeEmpty())))

	first.admit()
	g.Expect(plan(first, later, tenant)).To(And(HaveField("Resume", false), HaveField("Close", HaveLen(3))))
	closing := ordered.SourceOf(first.source).ClosingFor()
	first.annotate(closing)
	maps.Copy(later.hr.Annotations, closing)
	g.Expect(plan(first, later, tenant)).To(And(HaveField("Resume", false), HaveField("Close", HaveLen(1))))
	later.annotate(nil)
	g.Expect(plan(first, later, tenant).Resume).To(BeTrue())

	// The tag goes back, which leaves the first nothing to be admitted for, while the other's values still wait.
	later.setValues(`{"a":2}`)
	first.setTag("1.0.0")
	first.status.Admission = appv1.Admission{}
	later.annotate(ordered.SourceOf(first.source).ClosingFor())
	g.Expect(plan(first, later).Resume).To(BeTrue())

	first.source.Labels[ordered.NamespaceLabel] = "true"
	g.Expect(plan(tenant).Mark).To(BeTrue())
}

func TestAnAdmissionIsDoneOnlyByFluxsWordOnThatRevision(t *testing.T) {
	g, f := NewWithT(t), newFixture("platform")
	f.setTag("2.0.0")
	f.admit()
	phase := func() ordered.Phase { return f.release().ProgressOf(f.status.AdmittedRevision, nil, trust).Phase }
	g.Expect(phase()).To(Equal(ordered.Waiting))
	f.source.Spec.Suspend, f.source.Generation = false, 3
	g.Expect(phase()).To(Equal(ordered.Waiting))
	f.source.Status.ObservedGeneration, f.source.Status.Artifact.Revision = 3, "2.0.0@sha256:bbb"
	g.Expect(phase()).To(Equal(ordered.Closed))

	// The generation has not moved, so Ready lingers from the last chart.
	f.annotate(f.release().Opening())
	g.Expect(phase()).To(Equal(ordered.Waiting))
	s := &f.hr.Status
	s.LastAttemptedRevision, s.LastAttemptedRevisionDigest = "2.0.0+bbb", "sha256:bbb"
	g.Expect(phase()).To(Equal(ordered.Waiting))
	s.History = append(s.History, &helmv2.Snapshot{Version: 2, Status: "deployed", ChartVersion: "2.0.0+bbb"})
	s.ObservedGeneration = 0
	g.Expect(phase()).To(Equal(ordered.Waiting))
	s.ObservedGeneration = 1
	g.Expect(phase()).To(Equal(ordered.Done))
	f.hr.Spec.Suspend, f.hr.Generation = true, 2
	g.Expect(phase()).To(Equal(ordered.Done), "it was delivered before the suspension")

	f.setValues(`{"a":2}`)
	s.Conditions[0].Status, s.Conditions[0].Reason = metav1.ConditionFalse, helmv2.DependencyNotReadyReason
	g.Expect(phase()).To(Equal(ordered.Done), "it was delivered before the next edit")
	s.Conditions = append(s.Conditions, metav1.Condition{Type: helmv2.ReleasedCondition, Status: metav1.ConditionFalse})
	g.Expect(phase()).To(Equal(ordered.Superseded))
}

func TestALongReleaseNameIsShortenedAsFluxDoes(t *testing.T) {
	f := newFixture("platform")
	f.hr.Spec.ReleaseName = "release-name-with-very-long-name-which-is-longer-than-53-characters"
	NewWithT(t).Expect(f.release().App().Spec.ReleaseName).To(Equal("release-name-with-very-long-name-which-i-788ca0d0d7b0"))
}

func TestAPausedDependencyThatIsReadyInFluxHoldsNothing(t *testing.T) {
	for paused, want := range map[string]scheduler.Cause{"false": scheduler.CauseDependency, "true": scheduler.CauseDelivery} {
		cni, dns := newFixture("platform"), newFixture("platform")
		cni.setTag("2.0.0")
		cni.hr.Annotations[appv1.PausedAnnotation] = paused
		dns.hr.Name, dns.hr.Spec.DependsOn = "dns", append(dns.hr.Spec.DependsOn, helmv2.DependencyReference{Name: "cni"})
		dns.setValues(`{"a":2}`)
		fleet := snapshot.NewFleet(trust)
		for _, f := range []*fixture{cni, dns} {
			app := f.release().App()
			app.Status.ObservedGeneration, app.Status.DesiredRevision, app.Status.Resolution = app.Generation, ordered.Revision(app), ordered.Resolve(app, trust, "")
			fleet.Set(app)
		}
		result := scheduler.Decide(fleet.Snapshot(fleet.Clusters()[0], snapshot.World{Policies: policy.Compile(nil)}), time.Now())
		NewWithT(t).Expect(result.Apps[1].Cause).To(Equal(want), result.Apps[1].Message)
	}
}

func TestAStatusThatStrataCannotHaveWrittenIsIgnored(t *testing.T) {
	g, f := NewWithT(t), newFixture("tenant")
	copied := f.release()
	g.Expect(copied.StoredStatus().DeployedRevision).NotTo(BeEmpty())
	copied.UID = "other"
	g.Expect(copied.StoredStatus()).To(BeZero())
	f.status.LastGood = &appv1.LastGood{}
	g.Expect(f.release().StoredStatus()).To(BeZero())
}

// A panic in the scheduler ends the process, and a tenant can write the status.
func TestNoStoredStatusBreaksTheSchedulerOrAView(t *testing.T) {
	g, kept := NewWithT(t), 0
	policies := []*priorityv1.AppPriority{
		decode[priorityv1.AppPriority](`{metadata: {name: a}, spec: {priority: 1, match: [{name: "0"}, {name: "1"}], onFailure: Rollback, stabilisationDelay: 1s,
			expect: {resources: [{apiVersion: v1, kind: Secret, name: a}]}, strategy: {type: InBatches, clusters: 1, stages: [{clusters: [c0], soak: 1h}]}}}`),
	}
	revisions := []appv1.Revision{"", "a", newFixture("tenant").release().Revision()}
	for seed := range int64(1500) {
		fill := randfill.NewWithSeed(seed).NilChance(.5).NumElements(0, 2).Funcs(
			func(r *appv1.Revision, c randfill.Continue) { *r = revisions[c.Intn(len(revisions))] },
			func(i *appv1.Installation, c randfill.Continue) {
				*i = []appv1.Installation{"", "Absent", "Complete", "Incomplete"}[c.Intn(4)]
			},
			func(o *appv1.Operation, c randfill.Continue) {
				*o = []appv1.Operation{"", "Install", "Upgrade"}[c.Intn(3)]
			},
			func(s *string, c randfill.Continue) { *s = []string{"", "", "a"}[c.Intn(3)] },
			func(m **metav1.MicroTime, c randfill.Continue) {
				*m = []*metav1.MicroTime{nil, new(metav1.NowMicro())}[c.Intn(2)]
			},
			func(*appv1.Refusal, randfill.Continue) {}, func(*appv1.Drift, randfill.Continue) {},
		)
		objects := view.Objects{Policies: policies}
		for i := range 4 {
			f := newFixture("tenant")
			fill.Fill(&f.status)
			if f.status.ObservedGeneration = 1; seed%10 > 0 {
				f.status.LastGood, f.status.RolledBack, f.status.Resolution.Redeploy = nil, nil, ""
			}
			cluster := fmt.Sprint("c", i%2)
			f.hr.Name, f.hr.Labels = fmt.Sprint(i), map[string]string{appv1.ClusterLabel: cluster}
			r := f.release()
			if r.StoredStatus().ObservedGeneration == 1 {
				kept++
			}
			layers := &priorityv1.ClusterLayers{ObjectMeta: metav1.ObjectMeta{Namespace: "tenant", Name: cluster}}
			layers.Status.Settings = priorityv1.Settings{Namespace: "strata", OrderHelmReleases: true}
			objects.HelmReleases, objects.ClusterLayers = append(objects.HelmReleases, r.HelmRelease), append(objects.ClusterLayers, layers)
		}
		// With the policies in sight the view asks the scheduler, and without them it repeats the statuses.
		for _, objects.PoliciesHidden = range []bool{false, true} {
			g.Expect(func() {
				model := view.New(objects, time.Now())
				model.Fleet("")
				for _, hr := range objects.HelmReleases {
					_, _ = model.Why(ordered.Key(client.ObjectKeyFromObject(hr)))
				}
			}).NotTo(Panic(), "seed %d", seed)
		}
	}
	g.Expect(kept).To(BeNumerically(">", 1000))
}
