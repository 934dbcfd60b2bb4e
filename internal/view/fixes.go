package view

import (
	"cmp"
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/scheduler"
)

func (t *trail) offer(effect, format string, words ...string) {
	t.fixes = append(t.fixes, Fix{Effect: effect, Command: commandf(format, words...)})
}

func (t *trail) offerEdit(effect string, a *app) {
	if !t.offerInAppSet(effect, a) {
		t.offerOnObject(effect, "edit", keys.Of(a), "")
	}
}

func (t *trail) offerPatch(effect string, a *app, field, value string) {
	t.offerSpec(effect, a, `{"`+field+`":`+jsonString(value)+`}`)
}

func (t *trail) offerSpec(effect string, a *app, spec string) {
	if !t.offerInAppSet(effect+", with "+spec, a) {
		t.offerOnObject(effect, "patch", keys.Of(a), " --type=merge -p %s", `{"spec":`+spec+`}`)
	}
}

func (t *trail) offerLogs(a *app) {
	if namespace := a.layer.cluster.status.Settings.Namespace; namespace != "" {
		t.offer("if this lasts, check that the controller runs", "kubectl get pods,leases -n %s", namespace)
		return
	}
	t.offer("if this lasts, check that the controller runs", "kubectl get pods -A -l app.kubernetes.io/name=strata")
}

func (t *trail) offerOverride(a *app) {
	if !a.overridable || a.Status.DesiredRevision == "" {
		return
	}
	effect := "let this revision of " + a.Name + " skip the wait"
	if len(t.fixes) > 0 {
		effect = "or " + effect
	}
	if a.layer.policy == nil && a.cause != scheduler.CauseDependency {
		effect += ", if the policy allows that"
	}
	t.offer(effect, "strata override %s -n %s --revision %s", a.Name, a.Namespace, string(a.Status.DesiredRevision))
}

// remedy offers what ends the wait of an App that is the root cause.
func (t *trail) remedy(a *app) {
	c := a.layer.cluster
	if a.isHelmRelease() && t.remedyInFlux(a) {
		return
	}
	switch a.cause {
	case scheduler.NoCause, scheduler.CauseLayer, scheduler.CauseBatch, scheduler.CauseTurn, scheduler.CauseTeardown, scheduler.CauseDependency,
		scheduler.CauseUnhealthy, scheduler.CauseStage:
	case scheduler.CauseWindow:
		t.remedyWindow(a)
	case scheduler.CauseRolledBack:
		t.remedyRollback(a)
	case scheduler.CauseStale:
		t.offerLogs(a)
	case scheduler.CauseSettle:
		if t.root().Until.IsZero() {
			t.offerLogs(a)
		}
	case scheduler.CauseProblem:
		t.remedyProblem(a, cmp.Or(a.Status.Resolution.Problem, &appv1.Problem{}))
	case scheduler.CauseBadDependency:
		t.offerEdit("correct spec.dependencies", a)
	case scheduler.CauseObstacle:
		t.remedyObstacle(a, cmp.Or(a.Status.Delivery.Obstacle, &appv1.Problem{}))
	case scheduler.CauseDelivery:
		t.remedyDelivery(a)
	case scheduler.CauseClaim, scheduler.CauseConflict:
		t.remedyConflict(a)
	case scheduler.CauseApproval:
		t.fixes = append(t.fixes, Fix{Effect: "approve the change", Command: ApproveCommand(a.App)})
	case scheduler.CausePausedApp:
		t.offerOnObject("end the pause", "annotate", keys.Of(a), " %s", a.pause().Annotation+"-")
	case scheduler.CausePausedCluster:
		t.offer("end the cluster's pause", "strata resume %s -n %s", c.key.Name, c.key.Namespace)
	case scheduler.CausePausedPolicy:
		t.offer("release the layer's brake, on every cluster", `kubectl patch apppriority %s --type=merge -p '{"spec":{"paused":false}}'`, a.pausedBy())
	case scheduler.CauseAdoptOnly:
		t.offer("restart the controller without --adopt-only", "kubectl edit deployments -n %s -l app.kubernetes.io/name=strata",
			cmp.Or(c.status.Settings.Namespace, "NAMESPACE"))
	}
}

func (t *trail) remedyProblem(a *app, problem *appv1.Problem) {
	const goesOn = "; Strata then goes on by itself"
	input, missing := problem.Object, problem.Missing
	kind := inputs.Kind(input.Kind)
	// The release's state speaks of the problem only while nothing is installed, so it can refine but not decide.
	noIndex := a.Status.Release.Status == appv1.ReleaseIndexNotFound
	switch {
	case kind == "":
		t.offerEdit("correct "+a.Name+", or supply what its error names"+goesOn, a)
	case kind == inputs.KindCatalog && a.Reason != appv1.ReasonInvalid:
		t.offer("bring the repository back, or point the Catalog at a mirror"+goesOn, "kubectl edit catalog %s -n %s", input.Name, input.Namespace)
	case kind == inputs.KindCatalog && !noIndex:
		t.offerEdit("ask for a chart and version that the Catalog has, or publish this one"+goesOn, a)
	case missing == appv1.ContentCredentials:
		t.offer("create it"+goesOn, "kubectl create secret generic %s -n %s --from-file=username --from-file=password", input.Name, input.Namespace)
	case missing == appv1.ContentValues && kind == inputs.KindSecret:
		t.offer("create it from a file of values"+goesOn, "kubectl create secret generic %s -n %s --from-file=values=FILE", input.Name, input.Namespace)
	case missing == appv1.ContentValues:
		t.offer("create it from a file of values"+goesOn, "kubectl create configmap %s -n %s --from-file=values=FILE", input.Name, input.Namespace)
	default:
		t.offer("correct the "+input.Kind+goesOn, "kubectl edit %s %s -n %s", strings.ToLower(input.Kind), input.Name, input.Namespace)
	}
}

func (t *trail) remedyObstacle(a *app, obstacle *appv1.Problem) {
	s := &a.Status
	switch {
	case a.Reason == appv1.ReasonConflict:
		t.remedyConflict(a)
	// An App keeps the backend that it was installed with.
	case a.Reason == appv1.ReasonWaitingForDependency && s.AdmittedRevision != "":
		t.offer("install Flux again, until this finds its CRD", "kubectl get crd helmreleases.helm.toolkit.fluxcd.io")
	case a.Reason == appv1.ReasonWaitingForDependency:
		t.offerPatch("install Flux, or deliver "+a.Name+" without it", a, "backend", string(appv1.BackendHelm))
	case obstacle.Missing == appv1.ContentKubeConfig:
		t.offer("wait for the cluster's kubeconfig, or supply it",
			"kubectl create secret generic %s -n %s --from-file=value=KUBECONFIG", s.KubeConfigSecret, s.ClusterNamespace)
	case a.Reason == appv1.ReasonWaitingForCluster && s.KubeConfigSecret != "", obstacle.Object.Kind == string(inputs.KindSecret):
		t.offer("bring the cluster back, or correct its kubeconfig", "kubectl edit secret %s -n %s", s.KubeConfigSecret, s.ClusterNamespace)
	default:
		t.offerEdit("grant what the error names, or correct "+a.Name+"; Strata then goes on by itself", a)
	}
}

func (t *trail) remedyDelivery(a *app) {
	s := &a.Status
	// What Strata has refused to write is the cause, whatever becomes of the rest's Pods.
	inPods := s.Delivery.Refusal.Reason == "" && t.remedyPods(a)
	switch {
	case a.due:
		t.offerLogs(a)
	case a.DeletionTimestamp != nil && a.tone() == ToneTrouble:
		t.offerPatch("to give up on the uninstall, leave the release in place", a, "deletionPolicy", string(appv1.DeletionOrphan))
	case a.DeletionTimestamp != nil && !a.hasFinalizer():
		t.offer("see whose finalizers keep it", "kubectl get app %s -n %s -o %s", a.Name, a.Namespace, "jsonpath={.metadata.finalizers}")
	// Neither another version nor other values would replace that Pod.
	case inPods && a.diagnosis().Reason == appv1.DiagnosisOutdated:
	case a.tone() == ToneTrouble:
		if !inPods {
			t.remedyRefusal(a)
		}
		if chart := s.Admission.Chart; chart != nil && s.DeployedRevision != "" && s.Version != "" && s.Version != chart.Version {
			t.offerPatch("or go back to version "+s.Version, a, "version", s.Version)
		}
	case !inPods && s.InFlight() && t.m.isOverdue(a):
		t.root().Tone = ToneHeld
		t.offerEdit("it has taken longer than --stall-after. Fix its workloads, or correct the version or the values", a)
	}
}

// isOverdue reports whether the App's admission alone has lasted long enough to stall a cluster.
func (m *Model) isOverdue(a *app) bool {
	limit := a.layer.cluster.status.Settings.StallAfter.Duration
	return limit > 0 && m.now.Sub(a.Status.Admission.At.Time) >= limit
}

func (t *trail) remedyConflict(a *app) {
	withdraw := func(effect string, key types.NamespacedName) {
		if member.IsHelmRelease(key.Name) {
			t.offerOnObject(effect+", if you suspend it like this before you delete it", "patch", key, " --type=merge -p %s", `{"spec":{"suspend":true}}`)
		} else {
			t.offerOnObject(effect, "delete", key, "")
		}
	}
	withdraw("withdraw "+a.Name+"; nothing is uninstalled", keys.Of(a))
	for _, rival := range a.blockers {
		if a.cause == scheduler.CauseClaim {
			withdraw("or hand the release over from "+rival.Key.Name+"; nothing is uninstalled", rival.Key)
		} else {
			t.offerOnObject("or uninstall "+rival.Key.Name+" to make room", "delete", rival.Key, "")
		}
	}
}

// unfit ends the chain at an App that has nothing left to do, and yet is not what its waiter needs.
func (t *trail) unfit(a *app, detail string) {
	t.root().Tone, t.root().Message, t.root().Since = ToneHeld, detail, a.since()
	if a.layer.State == priorityv1.LayerStabilising {
		t.offerLogs(a)
		return
	}
	t.offerEdit("move "+a.Name+" to a version that fits", a)
}

// lack ends the chain at something that is no App of the cluster.
func (t *trail) lack(l *layer, b scheduler.Blocker) {
	waiter := *t.root()
	step := Step{Kind: KindLack, Name: b.Key.Name, Tone: t.toneOf(b), Message: b.Detail}
	if b.Kind == scheduler.BlockerHelmRelease {
		step.Kind, step.Namespace = KindHelmRelease, b.Key.Namespace
	}
	t.steps = append(t.steps, step)
	switch {
	case isVacancy(b):
		t.root().Until = l.Clocks.Left.Add(l.cluster.status.Settings.Settle.Duration).UTC()
	case b.Kind == scheduler.BlockerHelmRelease && b.Key.Namespace != "":
		t.offer("see what Flux makes of it", "kubectl describe helmrelease %s -n %s", b.Key.Name, b.Key.Namespace)
	case b.Kind == scheduler.BlockerUnwritten:
		t.remedyUnwritten(b)
	case b.Kind == scheduler.BlockerResource:
		const effect = "create or mend it on the target cluster; Strata only observes it. "
		if l.policy == nil {
			t.offer(effect+"To see what the layers wait for", "kubectl describe clusterlayers %s -n %s", l.cluster.key.Name, l.cluster.key.Namespace)
		} else {
			t.offerPolicyEdit(effect+"Or say in spec.healthChecks when it is ready, or drop it from spec.expect", l)
		}
	case waiter.Kind == KindApp:
		t.offerEdit("create "+b.Key.Name+", or drop the dependency on it", t.m.app(types.NamespacedName{Namespace: waiter.Namespace, Name: waiter.Name}))
	case l.policy == nil:
	case b.Kind == scheduler.BlockerPolicy:
		t.offerPolicyEdit("correct the policy", l)
	default:
		t.offerPolicyEdit("create what the layer expects, or drop it from spec.expect", l)
	}
}

func (t *trail) offerPolicyEdit(effect string, l *layer) {
	names := make([]string, len(l.policy.Policies))
	for i, p := range l.policy.Policies {
		names[i] = p.Name
	}
	t.offer(effect, "kubectl edit apppriority"+strings.Repeat(" %s", len(names)), names...)
}

func (a *app) pausedBy() string {
	if policies := a.waitingFor.Blockers; len(policies) > 0 {
		return policies[0].Name
	}
	if p := a.layer.policy; p != nil && p.PausedBy != "" {
		return p.PausedBy
	}
	return a.layer.Name
}

func jsonString(s string) string {
	encoded, _ := json.Marshal(s) // A string always encodes.
	return string(encoded)
}
