package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/pkg/pause"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/scheduler"
)

// Fix is one way to end a wait.
type Fix struct {
	// Effect says what the command is for.
	Effect string `json:"effect"`
	// Command is for a POSIX shell, and for the cluster that Strata runs in. Flags may be appended to it.
	Command string `json:"command"`
}

// AppendFlags adds flags, each with a space before it, to the fixes' commands.
func AppendFlags(fixes []Fix, flags string) {
	for i := range fixes {
		fixes[i].Command += flags
	}
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Quote makes one word for a POSIX shell. Much of what goes into a command was written by an App's author.
func Quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func (t *trail) offer(effect, format string, words ...string) {
	quoted := make([]any, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	t.fixes = append(t.fixes, Fix{effect, fmt.Sprintf(format, quoted...)})
}

func (t *trail) offerEdit(effect string, a *app) {
	t.offer(effect, "kubectl edit app %s -n %s", a.Name, a.Namespace)
}

func (t *trail) offerPatch(effect string, a *app, field, value string) {
	t.offer(effect, "kubectl patch app %s -n %s --type=merge -p %s", a.Name, a.Namespace, `{"spec":{"`+field+`":`+jsonString(value)+`}}`)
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
	switch a.cause {
	case scheduler.NoCause, scheduler.CauseLayer, scheduler.CauseBatch, scheduler.CauseTurn, scheduler.CauseTeardown, scheduler.CauseDependency:
	case scheduler.CauseStale:
		t.offerLogs(a)
	case scheduler.CauseSettle:
		if t.root().Until.IsZero() {
			t.offerLogs(a)
		}
	case scheduler.CauseProblem:
		t.offerEdit("correct "+a.Name+", or the object that its error names; Strata then goes on by itself", a)
	case scheduler.CauseBadDependency:
		t.offerEdit("correct spec.dependencies", a)
	case scheduler.CauseObstacle:
		t.remedyObstacle(a)
	case scheduler.CauseDelivery:
		t.remedyDelivery(a)
	case scheduler.CauseUnhealthy:
		t.offerEdit("mend the workload, or the values of "+a.Name+"; Strata goes on once it is ready", a)
	case scheduler.CauseClaim, scheduler.CauseConflict:
		t.remedyConflict(a)
	case scheduler.CauseApproval:
		t.offer("approve the change", "strata approve %s -n %s --revision %s", a.Name, a.Namespace, string(a.Status.DesiredRevision))
	case scheduler.CausePausedApp:
		t.offer("end the pause", "kubectl annotate app %s -n %s %s", a.Name, a.Namespace, a.pause().Annotation+"-")
	case scheduler.CausePausedCluster:
		t.offer("end the cluster's pause", "strata resume %s -n %s", c.key.Name, c.key.Namespace)
	case scheduler.CausePausedPolicy:
		t.offer("release the layer's brake, on every cluster", `kubectl patch apppriority %s --type=merge -p '{"spec":{"paused":false}}'`, a.pausedBy())
	case scheduler.CauseAdoptOnly:
		t.offer("restart the controller without --adopt-only", "kubectl edit deployments -n %s -l app.kubernetes.io/name=strata",
			cmp.Or(c.status.Settings.Namespace, "NAMESPACE"))
	}
}

func (t *trail) remedyObstacle(a *app) {
	s := &a.Status
	switch {
	case a.Reason == appv1.ReasonConflict:
		t.remedyConflict(a)
	case a.Reason == appv1.ReasonWaitingForDependency:
		t.offerPatch("install Flux, or deliver "+a.Name+" without it", a, "backend", string(appv1.BackendHelm))
	case s.KubeConfigSecret != "":
		t.offer("bring the cluster back, or give Strata a kubeconfig that works (in place of FILE)",
			"kubectl create secret generic %s -n %s --from-file=value=FILE --dry-run=client -o yaml | kubectl apply -f -",
			s.KubeConfigSecret, s.ClusterNamespace)
	default:
		t.offerEdit("grant what the error names, or correct "+a.Name+"; Strata then goes on by itself", a)
	}
}

func (t *trail) remedyDelivery(a *app) {
	s := &a.Status
	switch {
	case a.due:
		t.offerLogs(a)
	case a.DeletionTimestamp != nil && a.tone() == ToneTrouble:
		t.offerPatch("to give up on the uninstall, leave the release in place", a, "deletionPolicy", string(appv1.DeletionOrphan))
	case a.DeletionTimestamp != nil && !a.hasFinalizer():
		t.offer("see whose finalizers keep it", "kubectl get app %s -n %s -o %s", a.Name, a.Namespace, "jsonpath={.metadata.finalizers}")
	case a.tone() == ToneTrouble:
		t.offerEdit("fix the cause, or the version or values of "+a.Name+"; Strata keeps retrying", a)
		if chart := s.Admission.Chart; chart != nil && s.DeployedRevision != "" && s.Version != "" && s.Version != chart.Version {
			t.offerPatch("or go back to version "+s.Version, a, "version", s.Version)
		}
	}
}

func (t *trail) remedyConflict(a *app) {
	t.offer("withdraw "+a.Name+"; nothing is uninstalled", "kubectl delete app %s -n %s", a.Name, a.Namespace)
	for _, rival := range a.blockers {
		effect := "or uninstall " + rival.Key.Name + " to make room"
		if a.cause == scheduler.CauseClaim {
			effect = "or hand the release over from " + rival.Key.Name + "; nothing is uninstalled"
		}
		t.offer(effect, "kubectl delete app %s -n %s", rival.Key.Name, rival.Key.Namespace)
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
	case b.Kind == scheduler.BlockerHelmRelease && b.Key.Namespace != "":
		t.offer("see what Flux makes of it", "kubectl describe helmrelease %s -n %s", b.Key.Name, b.Key.Namespace)
	case waiter.Kind == KindApp:
		t.offer("create "+b.Key.Name+", or drop the dependency on it", "kubectl edit app %s -n %s", waiter.Name, waiter.Namespace)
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

// deadlock ends the chain at a wait that only a change of policy ends, and offers a policy that does.
func (t *trail) deadlock(c *cluster, d scheduler.Deadlock) {
	t.steps = append(t.steps, Step{Kind: KindDeadlock, Tone: ToneTrouble, Message: d.String()})
	l := c.layers[d.Layer]
	subject, name, term := d.Needs, d.Needs+"-first", `{"name":`+jsonString(d.Needs)+`}`
	if c.lacks(l, d) {
		subject, name, term = "bundles", "bundles-first", `{"bundle":true}`
	}
	if priority := c.priorityBefore(l); priority >= math.MinInt32 {
		t.offer(fmt.Sprintf("put %s in a layer before %s, on every cluster", subject, l.Name), "echo %s | kubectl create -f -", fmt.Sprintf(
			`{"apiVersion":%q,"kind":"AppPriority","metadata":{"name":%s},"spec":{"priority":%d,"match":[%s]}}`,
			priorityv1.GroupVersion, jsonString(name), priority, term))
	}
}

// lacks tells a deadlock on something that does not exist from one on an App in the wrong layer.
func (c *cluster) lacks(l *layer, d scheduler.Deadlock) bool {
	if a := c.apps[d.App]; a != nil {
		return a.cause != scheduler.CauseBadDependency
	}
	for _, root := range l.roots {
		if root.Kind == scheduler.BlockerMisplaced && root.Key.Name == d.Needs {
			return false
		}
	}
	return true
}

// priorityBefore returns a priority that comes just before the layer.
func (c *cluster) priorityBefore(l *layer) policy.Rank {
	if l.policy.Rank != policy.Last {
		return l.policy.Rank - 1
	}
	if len(c.layers) == 1 {
		return 100
	}
	return min(c.layers[len(c.layers)-2].policy.Rank+1, math.MaxInt32)
}

func (a *app) pause() pause.Pause { return pause.Of(a.Annotations) }

func (a *app) pausedBy() string {
	if a.layer.policy != nil {
		return a.layer.policy.PausedBy
	}
	_, name, _ := strings.Cut(a.Message, "the policy ")
	name, _, _ = strings.Cut(name, ";")
	return cmp.Or(name, a.layer.Name)
}

func (a *app) hasFinalizer() bool { return slices.Contains(a.Finalizers, appv1.Finalizer) }

func jsonString(s string) string {
	encoded, _ := json.Marshal(s) //nolint:errchkjson // A string always encodes.
	return string(encoded)
}
