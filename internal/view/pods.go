package view

import (
	"strings"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/scheduler"
)

// diagnosis returns what the App's Pods say, if that is what it waits or is unhealthy for.
func (a *app) diagnosis() appv1.Diagnosis {
	if a.due || a.cause != scheduler.CauseDelivery && a.cause != scheduler.CauseUnhealthy && !a.unhealthy() {
		return appv1.Diagnosis{}
	}
	return a.Status.Delivery.Diagnosis
}

// awaitsNode reports whether a Pod lacks only a node or a network, as it may well until the rest of its layer runs.
func awaitsNode(d appv1.Diagnosis) bool {
	return d.Reason == appv1.DiagnosisUnschedulable || d.Reason == appv1.DiagnosisNoNetwork
}

// offerOnTarget offers a kubectl command for the App's target cluster.
func (t *trail) offerOnTarget(a *app, effect, format string, words ...string) {
	fix := Fix{Effect: effect, Command: commandf(format, words...)}
	if !a.Spec.KubeConfig.InCluster {
		fix.Cluster = a.layer.cluster.key.Name
		fix.Effect += ", with the kubeconfig of " + fix.Cluster
		fix.Command += " --kubeconfig KUBECONFIG"
	}
	t.fixes = append(t.fixes, fix)
}

// remedyPods offers what fits the App's diagnosis, and reports whether that is a fault.
func (t *trail) remedyPods(a *app) bool {
	const readLog = "read the container's log; add --previous if it is running again"
	d := a.diagnosis()
	name, namespace := d.Object.Name, d.Object.Namespace
	describe := func(effect string) {
		t.offerOnTarget(a, effect, "kubectl describe %s %s -n %s", strings.ToLower(d.Object.Kind), name, namespace)
	}
	logs := func(effect string) {
		t.offerOnTarget(a, effect, "kubectl logs %s -n %s -c %s", name, namespace, d.Container)
	}
	// Only a change that is under way can be what broke the Pod, and a deleted App takes no more changes.
	edit := func(effect string) {
		if a.DeletionTimestamp == nil && (a.Status.InFlight() || d.Reason == appv1.DiagnosisOOMKilled) {
			t.offerEdit(effect, a)
		}
	}
	switch d.Reason {
	case "":
	case appv1.DiagnosisForbidden:
		describe("let the account that " + a.Name + " acts as list pods, replicasets and events in " + namespace + ", or look yourself")
	case appv1.DiagnosisNotReady:
		if d.Container == "" {
			describe("to see what the Pod waits for")
		} else {
			logs("to see what the Pod is doing")
		}
	case appv1.DiagnosisImagePull:
		describe("push the image, or give the Pod a pull secret; the kubelet keeps trying. To see the registry's answer")
		edit("if the image's name or tag is wrong, correct the values or the version")
	case appv1.DiagnosisCrashLoop:
		logs(readLog)
		edit("if it blames the values or the version, correct them")
	case appv1.DiagnosisError:
		logs("read the container's log, unless a hook's delete policy or the next attempt has removed the Pod")
		edit("if it blames the values or the version, correct them")
	case appv1.DiagnosisOOMKilled:
		logs(readLog)
		edit("raise its memory limit in the values")
	case appv1.DiagnosisConfig, appv1.DiagnosisMount:
		describe("create or mend what the error names in the namespace " + namespace + "; the kubelet keeps trying. To see what the Pod refers to")
		edit("if the Pod asks for the wrong thing, correct the values")
	case appv1.DiagnosisUnschedulable:
		describe("provide a node or a volume that fits; the scheduler keeps trying. To see what the Pod asks for")
		edit("or change its requests, node selector or tolerations in the values")
	case appv1.DiagnosisSandbox, appv1.DiagnosisNoNetwork:
		describe("mend the CNI or the runtime of the Pod's node; the kubelet keeps trying. To see which node that is")
	case appv1.DiagnosisFailedCreate:
		describe("bring back or change the webhook, policy, quota or service account that the error names; Kubernetes keeps trying, " +
			"at up to 17 minutes' interval. To see the " + d.Object.Kind)
		edit("if the Pods are rightly refused, correct the values")
	case appv1.DiagnosisOutdated:
		t.offerOnTarget(a, "delete the Pod, so that it comes back with the present template", "kubectl delete pod %s -n %s", name, namespace)
	default:
		describe("look at the Pod")
		edit("if the values or the version are at fault, correct them")
	}
	return d.IsFault()
}
