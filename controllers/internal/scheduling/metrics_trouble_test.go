package scheduling

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/view/viewtest"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
	"strata.dev/strata/pkg/snapshot"
)

// passOver decides one of the world's clusters.
func passOver(w *viewtest.World, key types.NamespacedName) *pass {
	w.Schedule()
	var policies []priorityv1.AppPriority
	for _, p := range w.Policies {
		policies = append(policies, *p)
	}
	fleet := snapshot.NewFleet(snapshot.TrustOf(w.Settings), w.Apps...)
	s := fleet.Snapshot(key, snapshot.World{
		Policies: policy.Compile(policies), Settings: w.Settings,
		ClusterLayers: func(key types.NamespacedName) *priorityv1.ClusterLayers { return w.Layers[key] },
	})
	return &pass{Snapshot: s, objects: fleet.Apps(key), result: scheduler.Decide(s, w.Now)}
}

func TestTroubleNamesItsRoot(t *testing.T) {
	const stall = 15 * time.Minute
	failCNI := func(w *viewtest.World) { w.Settle(); w.Fail("cni", "boom") }
	for name, c := range map[string]struct {
		arrange func(*viewtest.World)
		after   time.Duration
		cluster string
		want    []string
	}{
		"up":              {arrange: (*viewtest.World).RollOut, after: longHold},
		"under way":       {arrange: (*viewtest.World).Settle, after: stall - time.Minute},
		"slow":            {arrange: (*viewtest.World).Settle, after: stall, want: []string{"Stalled core org/cni Deploying"}},
		"failed just now": {arrange: failCNI, want: []string{"Failing core org/cni Failed"}},
		"failed for hours": {
			arrange: failCNI, after: longHold,
			want: []string{"Failing core org/cni Failed", "Stalled core org/cni Failed", "HeldForHours core org/cni Failed"},
		},
		"failed, with --stall-after=0": {
			arrange: func(w *viewtest.World) { w.Settings.StallAfter.Duration = 0; failCNI(w) }, after: longHold,
			want: []string{"Failing core org/cni Failed", "HeldForHours core org/cni Failed"},
		},
		"an expected App is missing": {
			arrange: func(w *viewtest.World) { w.Policy("core").Expect.Apps = []string{"proxy"}; w.RollOut() }, after: stall,
			want: []string{"Stalled core /proxy Missing"},
		},
		"too few Apps": {
			arrange: func(w *viewtest.World) { w.Policy("core").Expect.MinApps = 3; w.RollOut() }, after: stall,
			want: []string{"Stalled core / MinApps"},
		},
		"unhealthy": {
			arrange: func(w *viewtest.World) {
				w.RollOut()
				w.SetHealth("dns", appv1.ReasonUnhealthy, "no Pods")
				w.Ask("shop", "2.0.0")
				w.Settle()
			},
			after: stall, want: []string{"Degraded core org/dns Unhealthy", "Stalled core org/dns Unhealthy"},
		},
		"out of sight, with a change under way": {
			arrange: func(w *viewtest.World) {
				w.RollOut()
				w.SetHealth("cni", appv1.ReasonUnobserved, "refused")
				w.SetHealth("shop", appv1.ReasonUnobserved, "refused")
				w.Ask("dns", "2.0.0")
			},
			want: []string{"Unobserved core org/cni Unobserved"},
		},
		"an uninstall hangs": {
			arrange: func(w *viewtest.World) { w.RollOut(); w.Delete("cni", "dns", "shop"); w.Settle() }, after: stall,
			want: []string{"Stalled customer org/shop Deleting"},
		},
		"a tenant waits for the platform": {
			arrange: func(w *viewtest.World) {
				for _, app := range w.Apps {
					if app.Labels, app.Spec.KubeConfig.InCluster = nil, true; app.Name != "shop" {
						app.Namespace = "strata"
					}
				}
				failCNI(w)
			},
			after: stall, cluster: "in-cluster", want: []string{"Stalled customer strata/cni Failed"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, key := viewtest.New(), viewtest.Key(viewtest.Cluster)
			w.Add("cni", "core")
			w.Add("dns", "core")
			w.Add("shop", "customer")
			if c.arrange(w); c.cluster != "" {
				key.Name = c.cluster
			}
			// Time alone brings no pass at the 2 hours.
			listed, _ := capTroubles(troublesOf(passOver(w, key)), w.Now.Add(c.after))
			var got []string
			for _, one := range listed {
				got = append(got, fmt.Sprint(one.kind, " ", one.layer, " ", one.app, " ", one.reason))
			}
			NewWithT(t).Expect(got).To(ConsistOf(c.want))
		})
	}
}

func TestTheCapIsFairAndSteady(t *testing.T) {
	g, now := NewWithT(t), time.Now()
	of := func(kind troubleKind, namespace string, n int, age time.Duration) trouble {
		return trouble{kind: kind, cluster: types.NamespacedName{Namespace: namespace, Name: fmt.Sprint(n)}, since: now.Add(-age)}
	}
	quiet, rare := of(troubleFailing, "quiet", 0, 0), of(troubleDegraded, "loud", 0, 0)
	all := []trouble{quiet, rare}
	for n := range 5000 {
		all = append(all, of(troubleFailing, "loud", n+1, time.Hour))
	}
	listed, omitted := capTroubles(all, now)
	g.Expect(listed).To(HaveLen(maxTroubles + 1))
	g.Expect(listed).To(ContainElements(quiet, rare))
	g.Expect(omitted).To(Equal(map[troubleKind]int{troubleFailing: 5001 - maxTroubles}))

	slices.Reverse(all)
	again, _ := capTroubles(append(all, of(troubleFailing, "loud", 0, time.Minute)), now)
	g.Expect(again).To(Equal(listed), "neither the order of the clusters nor new trouble changes the choice")
}

func TestANewLeaderReportsTroubleOnceItHasSeenEveryCluster(t *testing.T) {
	g, w := NewWithT(t), viewtest.New()
	w.Add("cni", "core")
	w.Settle()
	w.Fail("cni", "boom")
	s, started := newState(w.Settings), time.Now()
	scraped := func() (names []string) {
		registry := prometheus.NewPedanticRegistry()
		registry.MustRegister(fleetCollector{s, started})
		families, err := registry.Gather()
		g.Expect(err).NotTo(HaveOccurred())
		for _, family := range families {
			if strings.HasPrefix(family.GetName(), "strata_cluster_trouble") {
				names = append(names, family.GetName())
			}
		}
		return names
	}

	s.observe(viewtest.Key("cni"), w.App("cni"))
	g.Expect(scraped()).To(BeEmpty())
	started = started.Add(-firstPasses)
	g.Expect(scraped()).To(ConsistOf("strata_cluster_troubles_omitted"), "a cluster that gets no pass must not hide the others")

	started = time.Now()
	key := viewtest.Key(viewtest.Cluster)
	s.clusters[key].census = censusOf(passOver(w, key))
	s.clusters[key].census.troubles[0].since = started
	g.Expect(scraped()).To(ConsistOf("strata_cluster_trouble", "strata_cluster_troubles_omitted"))
}

func TestEveryTroubleHasItsAlert(t *testing.T) {
	g := NewWithT(t)
	rules, err := os.ReadFile("../../../helm/strata/files/alerts.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	var selected []troubleKind
	for _, match := range regexp.MustCompile(`trouble="(\w+)"`).FindAllSubmatch(rules, -1) {
		selected = append(selected, troubleKind(match[1]))
	}
	g.Expect(selected).To(ConsistOf(troubleKinds))
}
