package health

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func parse(g Gomega, text string) *unstructured.Unstructured {
	if text == gone {
		return nil
	}
	u := &unstructured.Unstructured{}
	g.Expect(yaml.Unmarshal([]byte(text), u)).To(Succeed())
	return u
}

const gone = ""

func scaled(kind string, desired, ready int) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: x}, spec: {replicas: %[2]d},
  status: {desiredNumberScheduled: %[2]d, readyReplicas: %[3]d, availableReplicas: %[3]d, numberReady: %[3]d, numberAvailable: %[3]d}}`,
		kind, desired, ready)
}

func job(spec, condition string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: x}, spec: {%s},
  status: {startTime: "2026-01-01T00:00:00Z", conditions: [{type: %s, status: "True", reason: Because}]}}`, spec, condition)
}

func TestCheckers(t *testing.T) {
	type step struct{ state, problem string }
	const ttl = "ttlSecondsAfterFinished: 0"
	deployment := func(desired, ready int) string { return scaled("Deployment", desired, ready) }
	widget := func(status string) string {
		return "{apiVersion: example.com/v1, kind: Widget, metadata: {name: x, generation: 2}, status: {" + status + "}}"
	}
	pod := func(uid, phase string) string {
		return "{apiVersion: v1, kind: Pod, metadata: {name: x, uid: " + uid + "}, status: {phase: " + phase + "}}"
	}
	for name, c := range map[string]struct {
		check func(Object) checker
		steps []step
	}{
		"a Job must complete, and may then go": {readiness, []step{{job("", "Other"), "has not completed"}, {job("", "Complete"), ""}, {gone, ""}}},
		"a failed Job stays failed":            {readiness, []step{{job(ttl, "Failed"), "failed: Because"}, {gone, "failed: Because"}}},
		"an aborted Job has not completed":     {readiness, []step{{job("", "Other"), "has not completed"}, {gone, "deleted before it completed"}}},
		"a Job with a time to live may vanish": {readiness, []step{{job(ttl, "Other"), "has not completed"}, {gone, ""}}},
		"a custom resource follows kstatus": {readiness, []step{
			{widget("observedGeneration: 1"), "generation"},
			{widget(`conditions: [{type: Stalled, status: "True", message: stuck}]`), "stuck"},
			{widget(`conditions: [{type: Ready, status: "True"}]`), ""},
			{gone, "does not exist"},
		}},
		"a hook's Pod must end":        {termination, []step{{pod("a", "Running"), "has not completed"}, {pod("a", "Succeeded"), ""}}},
		"a hook's Pod may fail":        {termination, []step{{pod("a", "Failed"), "failed"}}},
		"a successor means it is gone": {absence, []step{{pod("a", "Running"), "still exists"}, {pod("b", "Running"), ""}}},
		"scaling up is not unhealthy":  {stillHealthy, []step{{deployment(2, 2), ""}, {deployment(5, 2), ""}, {deployment(5, 4), ""}}},
		"scaling down is not either":   {stillHealthy, []step{{deployment(5, 5), ""}, {deployment(1, 1), ""}, {deployment(5, 1), ""}, {deployment(0, 0), ""}}},
		"losing a replica is, even while scaling up": {stillHealthy, []step{
			{deployment(2, 2), ""}, {deployment(5, 4), ""}, {deployment(5, 3), "Ready: 3/5"}, {deployment(5, 4), ""}, {gone, "does not exist"},
		}},
		"the manifest's count is the least at first": {stillHealthy, []step{{scaled("StatefulSet", 2, 1), "Ready: 1/2"}, {scaled("StatefulSet", 2, 2), ""}}},
		"a new node is not unhealthy": {stillHealthy, []step{
			{scaled("DaemonSet", 3, 2), "Ready: 2/3"}, {scaled("DaemonSet", 3, 3), ""}, {scaled("DaemonSet", 4, 3), ""}, {scaled("DaemonSet", 4, 2), "Ready: 2/4"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			o := ObjectOf(parse(g, c.steps[0].state), "")
			tracked := &tracker{Object: o, check: c.check(o)}
			for i, step := range c.steps {
				tracked.observe(parse(g, step.state))
				if step.problem == "" {
					g.Expect(tracked.result.problem).To(BeEmpty(), "step %d", i)
				} else {
					g.Expect(tracked.result.problem).To(And(HavePrefix(o.String()), ContainSubstring(step.problem)), "step %d", i)
				}
			}
		})
	}
}
