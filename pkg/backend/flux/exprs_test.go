package flux

import (
	"testing"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/fluxcd/pkg/runtime/cel"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/judge"
)

func TestFluxJudgesByTheExpressionsAsStrataDoes(t *testing.T) {
	const (
		rolling = "spec: {replicas: 2, updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}}, "
		pods    = "status: {observedGeneration: 2, replicas: 2, readyReplicas: 2, availableReplicas: 2, fullyLabeledReplicas: 2, " +
			"desiredNumberScheduled: 2, currentNumberScheduled: 2, numberReady: 2, numberAvailable: 2, conditions: [{type: Available, status: 'True'}]"
	)
	workloads := []string{
		rolling + "status: {}", rolling + pods + "}", rolling + pods + ", updatedReplicas: 2, updatedNumberScheduled: 2}",
		"spec: {replicas: 2, paused: true, updateStrategy: {type: OnDelete}}, " + pods + "}",
	}
	conditions := func(kinds ...string) (states []string) {
		for _, kind := range kinds {
			states = append(states, "spec: {}, status: {phase: Running, conditions: [{type: "+kind+", status: 'True'}]}")
		}
		return append(states, "spec: {}, status: {phase: Pending, conditions: null}")
	}
	for kind, states := range map[string][]string{
		"apps/v1, kind: Deployment": workloads, "apps/v1, kind: StatefulSet": workloads, "apps/v1, kind: DaemonSet": workloads, "apps/v1, kind: ReplicaSet": workloads,
		"batch/v1, kind: Job": append(conditions("Complete", "Failed"), "spec: {suspend: true}, status: {}"),
		"v1, kind: Pod":       append(conditions("Ready"), "status: {phase: Failed}", "status: {phase: Succeeded}"),
		"apiextensions.k8s.io/v1, kind: CustomResourceDefinition": conditions("Established"),
		"apiregistration.k8s.io/v1, kind: APIService":             conditions("Available"),
		"a.io/v1, kind: Widget": append(conditions("Ready", "Stalled", "Reconciling"), "spec: {}", "status: {conditions: [{type: Ready, status: 'False'}]}",
			"status: {observedGeneration: '1'}", "status: {observedGeneration: '2'}", "status: {observedGeneration: 7f9c, conditions: [odd]}"),
	} {
		for _, state := range states {
			g, u := NewWithT(t), &unstructured.Unstructured{}
			g.Expect(yaml.Unmarshal([]byte("{apiVersion: "+kind+", metadata: {name: x, generation: 2}, "+state+"}"), u)).To(Succeed())
			if u.Object["status"] != nil {
				owned := map[string]any{"fieldsV1": map[string]any{"f:status": map[string]any{".": map[string]any{}}}}
				g.Expect(unstructured.SetNestedSlice(u.Object, []any{owned}, "metadata", "managedFields")).To(Succeed())
			}
			exprs := healthCheckExprs(nil, []appv1.HealthCheck{{APIVersion: u.GetAPIVersion(), Kind: u.GetKind(), Name: "other", Current: "false", Failed: "true"}})
			evaluator, err := cel.NewStatusEvaluator(&exprs[0].HealthCheckExpressions)
			g.Expect(err).NotTo(HaveOccurred())
			result, err := evaluator.Evaluate(t.Context(), u)
			g.Expect(err).NotTo(HaveOccurred(), "%s %s", kind, state)
			g.Expect(result.Status == status.CurrentStatus).To(Equal(judge.Rules{}.Problem(u) == ""), "%s %s", kind, state)
		}
	}
}

func TestOnlyWhatAChartNamesGetsAnExpression(t *testing.T) {
	g := NewWithT(t)
	g.Expect(healthCheckExprs([][]byte{[]byte("apiVersion: networking.k8s.io/v1\nkind: DaemonSet\nurl: secret.example.com/v1")}, nil)).To(BeEmpty())
	g.Expect(healthCheckExprs(
		[][]byte{[]byte(`{"extra":[{"apiVersion":"argoproj.io/v1alpha1"}]}`), []byte("kind: PersistentVolumeClaim")},
		[]appv1.HealthCheck{{APIVersion: appv1.GroupVersion.String(), Kind: "App", Current: "false"}},
	)).To(HaveExactElements(HaveField("APIVersion", "argoproj.io/v1"), HaveField("Kind", "PersistentVolumeClaim")))
}
