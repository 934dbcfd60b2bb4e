package judge

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

func object(g Gomega, apiVersion, kind, fields string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	g.Expect(yaml.Unmarshal([]byte("{apiVersion: "+apiVersion+", kind: "+kind+", metadata: {name: x, generation: 2}, "+fields+"}"), u)).To(Succeed())
	return u
}

// say matches a problem that holds the text, or with "" the lack of one.
func say(text string) OmegaMatcher {
	if text == "" {
		return BeEmpty()
	}
	return ContainSubstring(text)
}

func TestKinds(t *testing.T) {
	const (
		onDelete  = "spec: {replicas: 3, updateStrategy: {type: OnDelete}}, "
		partition = "spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, "
		daemons   = "status: {observedGeneration: 2, desiredNumberScheduled: 2, currentNumberScheduled: 2, numberAvailable: "
	)
	for _, c := range []struct{ apiVersion, kind, fields, problem string }{
		{"apps/v1", "StatefulSet", onDelete + "status: {replicas: 3}", "Ready: 0/3"},
		{"apps/v1", "StatefulSet", onDelete + "status: {replicas: 3, readyReplicas: 3, currentRevision: a, updateRevision: b}", ""},
		{"apps/v1", "StatefulSet", onDelete + "status: {observedGeneration: 1, replicas: 3, readyReplicas: 3}", "generation"},
		{"apps/v1", "StatefulSet", partition + "status: {replicas: 3, readyReplicas: 3}", "updated: 0/1"},
		{"apps/v1", "StatefulSet", partition + "status: {replicas: 3, readyReplicas: 3, updatedReplicas: 1}", ""},
		{"apps/v1", "StatefulSet", "spec: {minReadySeconds: 9}, status: {replicas: 1, readyReplicas: 1, currentReplicas: 1}", "Available: 0/1"},
		{"apps/v1", "DaemonSet", onDelete + daemons + "2, numberReady: 2}", ""},
		{"apps/v1", "DaemonSet", onDelete + daemons + "1, numberReady: 1}", "Available: 1/2"},
		{"apps/v1", "DaemonSet", daemons + "2, numberReady: 2}", "Updated: 0/2"},
		{"apps/v1", "Deployment", "spec: {paused: true}", ""},
		{"v1", "ReplicationController", "status: {replicas: 1, fullyLabeledReplicas: 1}", "Available: 0/1"},
		{"v1", "Pod", "status: {phase: Failed}", "failed"},
		{"v1", "Pod", "status: {phase: Succeeded, conditions: [{type: Ready, status: 'False'}]}", ""},
		{"batch/v1", "Job", "spec: {suspend: true}", ""},
		{"batch/v1", "Job", "status: {startTime: '2026-01-01T00:00:00Z'}", "has not completed"},
		{"batch/v1", "Job", "spec: {suspend: true}, status: {conditions: [{type: Failed, status: 'True', reason: Late}]}", "failed: Late"},
		{"apiregistration.k8s.io/v1", "APIService", "status: {}", "not available"},
		{"apiregistration.k8s.io/v1", "APIService", "status: {conditions: [{type: Available, status: 'False', message: no endpoints}]}", "no endpoints"},
		{"apiregistration.k8s.io/v1", "APIService", "status: {conditions: [{type: Available, status: 'True'}]}", ""},
		{"a.io/v1", "Widget", "spec: {}", ""},
		{"a.io/v1", "Widget", "status: fine", ""},
		{"a.io/v1", "Widget", "status: {observedGeneration: '2'}", ""},
		{"a.io/v1", "Widget", "status: {observedGeneration: '1'}", "generation"},
		{"a.io/v1", "Widget", "status: {observedGeneration: 7f9c, conditions: [{type: Ready, status: 'False', message: down}]}", "down"},
		{"a.io/v1", "Widget", "status: {observedGeneration: 7f9c, conditions: {a: b}}", ""},
		{"a.io/v1", "Widget", "status: {conditions: [odd, {type: Ready, status: true}]}", ""},
		{"a.io/v1", "Widget", "status: {conditions: [{type: Ready, status: false}]}", "is not ready"},
		{"a.io/v1", "Widget", "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}", "generation 1"},
		{"a.io/v1", "Widget", "status: {conditions: [{type: Available, status: 'False', reason: NoPods}]}", "NoPods"},
	} {
		g := NewWithT(t)
		u := object(g, c.apiVersion, c.kind, c.fields)
		before := u.DeepCopy()
		g.Expect(Rules{}.Problem(u)).To(say(c.problem), "%s %s", c.kind, c.fields)
		g.Expect(u).To(Equal(before), "objects are shared")
	}
}

func TestOnlyItsManifestPausesAWorkload(t *testing.T) {
	g := NewWithT(t)
	paused := object(g, "apps/v1", "Deployment", "spec: {paused: true}")
	rules := RulesOf([]*unstructured.Unstructured{paused, object(g, "apps/v1", "Deployment", "spec: {}")})
	g.Expect(rules[0].Problem(paused)).To(BeEmpty())
	g.Expect(rules[1].Problem(paused)).To(say("is not ready"))
}

func TestAClaimMayBePendingUntilSomethingMountsIt(t *testing.T) {
	const template = "template: {spec: {volumes: [{name: a, persistentVolumeClaim: {claimName: x}}]}}"
	g := NewWithT(t)
	claim := object(g, "v1", "PersistentVolumeClaim", "spec: {storageClassName: late}, status: {phase: Pending}")
	for other, problem := range map[*unstructured.Unstructured]string{
		object(g, "batch/v1", "CronJob", "spec: {jobTemplate: {spec: {"+template+"}}}"): "",
		object(g, "batch/v1", "Job", "spec: {suspend: true, "+template+"}"):             "",
		object(g, "apps/v1", "Deployment", "spec: {replicas: 0, "+template+"}"):         "",
		object(g, "apps/v1", "Deployment", "spec: {"+template+"}"):                      "not Bound",
	} {
		g.Expect(RulesOf([]*unstructured.Unstructured{claim, other})[0].Problem(claim)).To(say(problem), "%v", other)
	}
}

func TestChecks(t *testing.T) {
	doubled := func(step string) string {
		return "['ab']" + strings.Repeat(".map(a, "+step+")", 60) + ".all(a, a == a)"
	}
	long := "['" + strings.Repeat("x", 500) + "'].map(a, a.replace('', a))"
	for _, c := range []struct{ current, failed, problem string }{
		{"status.phase == 'Up' && kind == 'Widget' && type == 'a'", "", ""},
		{"status.phase == 'Down'", "", "is false: status.phase == 'Down'"},
		{"true", "status.phase == 'Up'", "failed by its health check"},
		{"status.nothing", "", "no such key: nothing"},
		{"true", "spec.nothing", "failed cannot be evaluated"},
		{"status.phase", "", "not a bool"},
		{"status.", "", "Syntax error"},
		{"status.?n.orValue(0) > 1.5 && type(status.n) == int && sets.contains([1, 2], [status.n]) && base64.encode(b'a') == 'YQ=='", "", ""},
		{"status.phase.lowerAscii().replace('p', 'q').split('').join('-').replace('-', '+', 1) == 'u+q'", "", ""},
		{strings.Repeat("[1,2,3,4,5,6,7,8,9].all(a, ", 12) + "true" + strings.Repeat(")", 12), "", "cost limit"},
		{doubled("a + a"), "", "cost limit"},
		{doubled("[a, a]"), "", "cost limit"},
		{doubled("{1: a, 2: a}"), "", "cost limit"},
		{long + ".all(a, a.replace('', a) != '')", "", "cost limit"},
		{long + ".all(a, a.split('').join(a) != '')", "", "cost limit"},
		{"'%.999999999f'.format([dyn(1.0)]) != ''", "", "cannot be evaluated"},
	} {
		g := NewWithT(t)
		u := object(g, "a.io/v1", "Widget", "type: a, status: {phase: Up, 'n': 2, conditions: [{type: Ready, status: 'False'}]}")
		problem, failed := Rules{Check: &appv1.HealthCheck{Current: c.current, Failed: c.failed}}.Verdict(u)
		g.Expect(problem).To(say(c.problem), c.current)
		g.Expect(failed).To(Equal(strings.HasPrefix(c.problem, "failed by")), c.current)
	}
}

func TestACheckWaitsForItsGenerationUnlessItIgnores(t *testing.T) {
	g := NewWithT(t)
	stale := object(g, "a.io/v1", "Widget", "status: {observedGeneration: 1}")
	g.Expect(Rules{Check: &appv1.HealthCheck{Current: "has(status.observedGeneration)"}}.Problem(stale)).To(say("generation 1"))
	ignored := Rules{Check: &appv1.HealthCheck{Current: "true\n"}}
	g.Expect(ignored.HasReadiness(kindOf(stale))).To(BeFalse())
	ignored.Expected = true
	g.Expect(ignored.Problem(stale)).To(BeEmpty())
	g.Expect(ignored.Problem(nil)).To(say("does not exist"))
}

func TestValidateGivesThePosition(t *testing.T) {
	for bad, message := range map[appv1.HealthCheck]string{
		{Current: "status.a &&\n  == 1"}:           "healthChecks[1].current: line 2, column 3: Syntax error",
		{Current: "true", Failed: "status.a.no()"}: "healthChecks[1].failed: line 1, column 12: undeclared reference to 'no'",
		{Current: "'yes'"}:                         "healthChecks[1].current: line 1, column 1: it gives a string",
	} {
		NewWithT(t).Expect(Validate([]appv1.HealthCheck{{Current: "status.ready"}, bad})).To(MatchError(And(HavePrefix(message), Not(ContainSubstring("\n")))))
	}
}
