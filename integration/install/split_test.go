package install

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/internal/crdtest"
)

// TestSplit installs the chart with every part turned on.
func TestSplit(t *testing.T) {
	t.Parallel()
	monitoring, route := schema.GroupVersion{Group: "monitoring.coreos.com", Version: "v1"}, schema.GroupVersion{Group: "route.openshift.io", Version: "v1"}
	s := newSite(t, localcluster.Options{CRDs: []*apiextensionsv1.CustomResourceDefinition{
		crdtest.Schemaless(monitoring, "ServiceMonitor"), crdtest.Schemaless(monitoring, "PrometheusRule"), crdtest.Schemaless(route, "Route"),
	}})
	s.install(`
split: true
scheduler: {replicas: 2}
shards: [{name: a, replicas: 2}, {name: b}]
dashboard: {enabled: true, autoscaling: {enabled: true}, route: {enabled: true}}
monitoring: {serviceMonitor: {enabled: true}, alerts: {enabled: true}, grafanaDashboard: {enabled: true}}
`)
	t.Run("pods are restricted", func(t *testing.T) { s.in(t).restrictedPods() })
	t.Run("parts have only their own rights", func(t *testing.T) { s.in(t).splitRights() })

	t.Run("the ServiceMonitor reaches every controller", func(t *testing.T) { s.in(t).serviceMonitor() })

	running := s.run()
	t.Run("layers span the shards", func(t *testing.T) {
		s := s.in(t)
		s.bootstrap("a", "b", "")
		for _, name := range []string{"strata-deployer", "strata-deployer-a", "strata-deployer-b"} {
			s.Expect(s.scrape(running[name]...).sum("strata_operation_duration_seconds_count")).To(BeNumerically(">", 0), name)
		}
		s.expectNoRefusals(running)
	})
	t.Run("the dashboard shows what its viewer may see", func(t *testing.T) { s.in(t).dashboard() })
	t.Run("alerts and panels use what is scraped", func(t *testing.T) { s.in(t).monitoring(running) })
	t.Run("moving to another shard redeploys nothing", func(t *testing.T) { s.in(t).moveShard() })
	t.Run("standbys take over in order", func(t *testing.T) { s.in(t).killLeaders(running) })
}

func (s *site) moveShard() {
	r := s.newRollout("moved", home, "moved")
	r.start(harness.Label(appv1.ShardLabel, "a"))
	r.finish()

	r.markHistory()
	for _, member := range stack {
		r.patch(member.release, fmt.Sprintf(`{"metadata": {"labels": {%q: "b"}}}`, appv1.ShardLabel))
	}
	r.patch("shop", `{"spec": {"version": "2.0.0"}}`)
	r.awaitReason("shop", appv1.ReasonDeployed)
	s.Expect(r.since().Of(r.release("network"), r.release("metrics"))).To(BeEmpty())
	s.Expect(r.since().Workloads().Type(localcluster.Restarted)).To(HaveLen(1))
}

// killLeaders kills the scheduler and the deployer while the middle layer is deploying.
func (s *site) killLeaders(running pods) {
	r := s.newRollout("handover", home, "handover")
	s.Simulator.Hold(r.target, r.release("metrics"))
	r.start(harness.Label(appv1.ShardLabel, "a"))
	s.Eventually(func() localcluster.Events { return r.since().Of(r.release("metrics")).Workloads() }).ShouldNot(BeEmpty())

	leases := []string{"strata-scheduler", "strata-deployer-a"}
	standbys := map[string]*harness.Controller{}
	for _, lease := range leases {
		leader, standby := running[lease][0], running[lease][1]
		if s.leads(standby, lease) {
			leader, standby = standby, leader
		}
		s.Expect(s.leads(leader, lease)).To(BeTrue(), lease)
		s.Expect(s.leads(standby, lease)).To(BeFalse(), lease)
		leader.Kill()
		standbys[lease] = standby
	}
	for lease, standby := range standbys {
		s.Eventually(s.leads).WithArguments(standby, lease).Should(BeTrue(), lease)
	}
	s.Consistently(func() localcluster.Events { return r.since().Of(r.release("shop")) }, harness.Quiet, harness.Settle).Should(BeEmpty())

	s.Simulator.Recover(r.target, r.release("metrics"))
	r.finish()
	s.Expect(r.since().Workloads().Type(localcluster.Restarted, localcluster.Deleted)).To(BeEmpty())
}

func (s *site) leads(controller *harness.Controller, lease string) bool {
	return s.scrape(controller).sum(fmt.Sprintf("leader_election_master_status{name=%q}", lease)) == 1
}
