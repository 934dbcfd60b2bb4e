package view_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/view"
	. "strata.dev/strata/internal/view/viewtest"
)

func cluster(g Gomega, m *view.Model) view.Cluster {
	c, ok := m.Cluster(Key(Cluster))
	g.Expect(ok).To(BeTrue())
	return c
}

func TestClusterState(t *testing.T) {
	for _, tc := range []struct {
		name    string
		arrange func(w *World)
		state   view.State
		ready   bool
	}{
		{"no controller has seen it", func(*World) {}, view.Unknown, false},
		{"deploying", (*World).Settle, view.Progressing, false},
		{"deployed", (*World).RollOut, view.Up, true},
		{"failed", func(w *World) { w.Settle(); w.Fail("cni", "boom") }, view.Stuck, false},
		{"stalled", func(w *World) { w.Settle(); w.Pass(time.Hour) }, view.Stuck, false},
		{"a later layer is invalid", func(w *World) { w.Break("shop", appv1.ReasonInvalid, "no"); w.Settle() }, view.Stuck, false},
		{"an App is expected", func(w *World) { w.Policy("core").Expect.MinApps = 2; w.RollOut() }, view.Waiting, false},
		{"an upgrade awaits approval", func(w *World) { w.App("shop").Spec.AutoUpgrade = new(false); upgrade(w, "shop"); w.Settle() }, view.Up, true},
		{"a duplicate App holds nothing, but needs a look", func(w *World) { w.Add("prod-shop", "customer"); w.RollOut() }, view.Stuck, true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g, w := NewWithT(t), twoApps()
			tc.arrange(w)
			for _, m := range []*view.Model{w.Model(), w.CustomerModel()} {
				g.Expect(cluster(g, m)).To(And(HaveField("State", tc.state), HaveField("Ready", tc.ready)))
			}
		})
	}
}

func TestAClusterThatIsRemovedShowsItsRemoval(t *testing.T) {
	for _, tc := range []struct {
		name    string
		arrange func(w *World)
		state   view.State
	}{
		{"under way", (*World).Settle, view.Deleting},
		{"failing", func(w *World) { w.Settle(); w.Fail("shop", "boom") }, view.Stuck},
		{"paused", func(w *World) { w.App("shop").Annotations[appv1.PausedAnnotation] = "true"; w.Settle() }, view.Waiting},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g, w := NewWithT(t), twoApps()
			w.Policy("core").Expect.Apps = []string{"cni"}
			w.RollOut()
			w.Policy("defaults").Expect.MinApps = 1
			w.Delete("cni", "shop")
			g.Expect(cluster(g, w.CustomerModel()).Ready).To(BeFalse(), "before the controller has seen it")
			tc.arrange(w)
			emptying := And(HaveField("State", view.LayerDeleting), HaveField("Deleting", int32(1)), HaveField("Lacks", BeEmpty()))
			for _, m := range []*view.Model{w.Model(), w.CustomerModel()} {
				g.Expect(cluster(g, m)).To(And(
					HaveField("State", tc.state), HaveField("Deleting", int32(2)), HaveField("Layers", HaveExactElements(emptying, emptying)),
					HaveField("Cause.Kind", view.KindApp), HaveField("Cause.Name", "shop")))
			}
		})
	}
}

func TestAnExpectedAppIsMissedWhileOthersStay(t *testing.T) {
	g, w := NewWithT(t), twoApps()
	w.Policy("core").Expect.Apps = []string{"cni"}
	w.RollOut()
	w.Delete("cni")
	w.Settle()
	g.Expect(cluster(g, w.Model())).To(And(HaveField("State", view.Waiting), HaveField("Cause.Message", "expected, but is being deleted")))
}

func TestPendingChange(t *testing.T) {
	for want, change := range map[string]func(w *World, s *appv1.AppStatus){
		"shop 1.0.0 -> 2.0.0":             func(w *World, _ *appv1.AppStatus) { w.Ask("shop", "2.0.0") },
		"new values; shop stays at 1.0.0": func(w *World, _ *appv1.AppStatus) { w.Ask("shop", "v1.0.0") },
		"store 1.0.0, the same version": func(_ *World, s *appv1.AppStatus) {
			s.DesiredRevision, s.Resolution.Chart = "other", &appv1.Chart{Name: "store", Version: "1.0.0"}
		},
		"shop 1.0.0 again": func(*World, *appv1.AppStatus) {},
		"shop 1.0.0":       func(_ *World, s *appv1.AppStatus) { s.Version = "" },
	} {
		w := twoApps()
		w.RollOut()
		change(w, &w.App("shop").Status)
		NewWithT(t).Expect(view.PendingChange(&w.App("shop").Status)).To(Equal(want))
	}
}

func TestAReadyFromBeforeAChangeDoesNotCount(t *testing.T) {
	for name, change := range map[string]func(w *World){
		"an edit that is not resolved": func(w *World) { w.App("cni").Generation++ },
		"a new App":                    func(w *World) { w.Add("blog", "customer").Status = appv1.AppStatus{} },
		"an upgrade under way":         func(w *World) { w.Ask("cni", "2.0.0"); w.Settle() },
		"an upgrade serving its delay": func(w *World) { w.Policy("core").StabilisationDelay = "1m"; w.Ask("cni", "2.0.0"); w.RollOut() },
	} {
		t.Run(name, func(t *testing.T) {
			g, w := NewWithT(t), twoApps()
			w.RollOut()
			before := w.Layers[Key(Cluster)].DeepCopy()
			change(w)
			w.Layers[Key(Cluster)] = before
			g.Expect(cluster(g, w.Model()).Ready).To(BeFalse())
			g.Expect(cluster(g, w.CustomerModel()).Ready).To(BeFalse())
		})
	}
	t.Run("edited values", func(t *testing.T) {
		g, w := NewWithT(t), twoApps()
		w.RollOut()
		objects := w.Objects()
		objects.Outdated = map[types.NamespacedName]bool{Key("cni"): true}
		for _, objects.PoliciesHidden = range []bool{false, true} {
			g.Expect(cluster(g, view.New(objects, w.Now)).Ready).To(BeFalse())
		}
	})
	t.Run("an edited policy", func(t *testing.T) {
		g, w := NewWithT(t), twoApps()
		w.RollOut()
		w.Policy("core").Expect.Apps = []string{"dns"}
		g.Expect(cluster(g, w.Model()).Ready).To(BeFalse())
	})
}

func TestAClusterIsNotUpBeforeTheControllerSaysSo(t *testing.T) {
	g, w := NewWithT(t), twoApps()
	w.Settle()
	w.Deliver("cni")
	before := w.Layers[Key(Cluster)].DeepCopy()
	w.Deliver("shop")
	w.Layers[Key(Cluster)] = before
	g.Expect(cluster(g, w.Model())).To(And(HaveField("Ready", false), HaveField("Message", ContainSubstring("to confirm"))))
}

func TestNoCountdownRunsBeforeTheControllerStartsIt(t *testing.T) {
	g, w := NewWithT(t), twoApps()
	w.Policy("core").StabilisationDelay = "30s"
	w.Settle()
	before := w.Layers[Key(Cluster)].DeepCopy()
	w.Deliver("cni")
	end := w.Now.Add(30 * time.Second)
	g.Expect(cluster(g, w.Model()).Layers[0].StableAt).To(Equal(end))

	w.Layers[Key(Cluster)] = before
	g.Expect(cluster(g, w.Model()).Layers[0]).To(And(HaveField("State", priorityv1.LayerStabilising), HaveField("StableAt", BeZero())))
}

func TestTheSchedulerIsNotAskedAboutPartOfACluster(t *testing.T) {
	for limit, hide := range map[string]func(*view.Objects){
		"you may not list AppPriority policies": func(o *view.Objects) { o.Policies, o.PoliciesHidden = nil, true },
		"you may not list HelmReleases":         func(o *view.Objects) { o.HelmReleasesHidden = true },
		"you may not list ClusterLayers":        func(o *view.Objects) { o.ClusterLayers, o.ClusterLayersHidden = nil, true },
		"you may read only the namespace org":   func(o *view.Objects) { o.Namespace = Namespace },
	} {
		t.Run(limit, func(t *testing.T) {
			g, w := NewWithT(t), twoApps()
			w.Policy("core").Expect.HelmReleases = []string{"cilium"}
			w.RollOut()
			objects := w.Objects()
			hide(&objects)
			e := why(g, view.New(objects, w.Now), "shop")
			g.Expect(e.Limit).To(Equal(limit))
			g.Expect(e.Chain[0].Message).To(Equal(w.App("shop").Status.Ready().Message))
		})
	}
}

func TestTimelineShowsWhichAppCostTheTime(t *testing.T) {
	g, w := NewWithT(t), twoApps()
	start := w.Now
	at := func(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }
	run := func(name string, requested, admitted, deployed time.Time) OmegaMatcher {
		return And(HaveField("Name", name), HaveField("Requested", requested), HaveField("Admitted", admitted), HaveField("Deployed", deployed))
	}
	w.Add("dns", "core")
	w.Policy("core").StabilisationDelay, w.Policy("core").Wait = "10s", new(false)
	w.Settle()
	w.Pass(time.Second)
	w.Deliver("cni")
	w.Pass(40 * time.Second)
	w.Deliver("dns")

	timeline := w.Model().Timeline(Key(Cluster))
	g.Expect(timeline).To(And(HaveField("Start", start), HaveField("End", BeZero())))
	g.Expect(timeline.Stages).To(HaveExactElements(
		And(HaveField("Stabilising", at(43)), HaveField("Stable", at(53)),
			HaveField("Runs", HaveExactElements(run("dns", start, at(2), at(43)), run("cni", start, at(2), at(3))))),
		HaveField("Runs", HaveExactElements(run("shop", start, time.Time{}, time.Time{}))),
	))

	w.Pass(10 * time.Second)
	w.Deliver("shop")
	g.Expect(w.Model().Timeline(Key(Cluster))).To(And(HaveField("Start", start), HaveField("End", at(53))))

	w.Pass(time.Hour)
	w.Ask("shop", "2.0.0")
	w.RollOut()
	g.Expect(w.Model().Timeline(Key(Cluster)).Stages).To(HaveExactElements(
		HaveField("Runs", HaveExactElements(run("shop", at(3653), at(3655), at(3656))))), "only the latest rollout")
}

func TestAnAppThatHadToBeFixedCostAllOfThatTime(t *testing.T) {
	g, w := NewWithT(t), twoApps()
	w.Settle()
	admitted := w.Now
	for _, version := range []string{"1.0.1", "1.0.2"} {
		w.Fail("cni", "boom")
		w.Pass(time.Minute)
		w.Ask("cni", version)
		w.Settle()
	}
	w.Deliver("cni")
	w.Pass(10 * time.Second)
	w.Deliver("shop")
	g.Expect(w.Model().Timeline(Key(Cluster)).Costliest).To(And(HaveField("Name", "cni"), HaveField("Admitted", admitted)))
}

func TestTheLatestRolloutOutlastsWhatDeploysNothing(t *testing.T) {
	for name, after := range map[string]func(w *World){
		"an edit that changes no revision": func(w *World) { w.App("cni").Generation++; w.Settle(); w.Ask("cni", "2.0.0") },
		"an edit that is taken back":       func(w *World) { w.Ask("cni", "3.0.0"); w.Schedule(); w.Ask("cni", "2.0.0") },
		"an invalid edit":                  func(w *World) { w.Break("cni", appv1.ReasonInvalid, "no") },
		"a change that awaits approval":    func(w *World) { w.App("shop").Spec.AutoUpgrade = new(false); w.Ask("shop", "3.0.0") },
		"a delay that is served again":     func(w *World) { w.Layers[Key(Cluster)].Status.Layers = nil },
	} {
		t.Run(name, func(t *testing.T) {
			g, w := NewWithT(t), twoApps()
			w.RollOut()
			w.Pass(time.Hour)
			w.Policy("customer").StabilisationDelay, w.Policy("customer").Wait = "35s", new(false)
			start := w.Now
			w.Ask("cni", "2.0.0")
			w.Ask("shop", "2.0.0")
			w.RollOut()
			g.Expect(w.Model().Timeline(Key(Cluster)).End).To(BeZero(), "the last delay counts")
			w.Pass(time.Hour)
			after(w)
			w.Settle()
			for _, m := range []*view.Model{w.Model(), w.CustomerModel()} {
				g.Expect(m.Timeline(Key(Cluster))).To(And(
					HaveField("Start", start), HaveField("End", start.Add(39*time.Second)), HaveField("AtLeast", false), HaveField("Stages", HaveLen(2))))
			}
		})
	}
}

func BenchmarkFleet(b *testing.B) {
	w := New()
	for c := range 500 {
		for a := range 20 {
			w.AddOn(fmt.Sprint("c", c), fmt.Sprint("c", c, "-", a), []string{"core", "defaults", "customer"}[a%3])
		}
	}
	w.Settle()
	for b.Loop() {
		w.Model().Fleet("")
	}
}
