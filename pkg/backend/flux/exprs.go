package flux

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/fluxcd/pkg/apis/kustomize"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/judge"
	"strata.dev/strata/internal/objects"
)

// Flux waits by kstatus, unless an expression replaces that for a whole kind or group. These say in CEL what
// internal/judge does, so that Flux neither waits in vain nor runs hooks early. Strata's own wait follows, so they may
// ask for less than it does, but never for more.
const (
	isHook   = `'helm.sh/hook' in metadata.?annotations.orValue({})`
	observed = `status.?observedGeneration.orValue(0) == metadata.generation && `
	onDelete = `spec.updateStrategy.type == 'OnDelete'`
	// Naming a top-level field that is absent is an error, so only managedFields can tell that there is no status.
	byConditions = `!metadata.?managedFields.orValue([]).exists(m, size(m.?fieldsV1[?'f:status'].orValue({})) > 0) || ` +
		`(type(status.?observedGeneration.orValue(0)) != string || !status.observedGeneration.matches('^[0-9]+$') || ` +
		`status.observedGeneration == string(metadata.generation)) && ` +
		`(type(status.?conditions.orValue(0)) != list || !status.conditions.exists(c, type(c) == map && ` +
		`(c.?type.orValue('') == 'Ready' ? c.?status.orValue('') in ['False', 'Unknown'] : ` +
		`c.?type.orValue('') in ['Reconciling', 'Stalled'] && c.?status.orValue('') == 'True')))`
)

var (
	apiServiceKind  = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
	appKind         = schema.GroupKind{Group: appv1.GroupVersion.Group, Kind: "App"}
	claimKind       = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	daemonSetKind   = schema.GroupKind{Group: "apps", Kind: "DaemonSet"}
	podKind         = schema.GroupKind{Kind: "Pod"}
	statefulSetKind = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}

	hasReplicas = observed + atLeast("readyReplicas", "spec.replicas")
	currentOf   = map[schema.GroupKind]string{
		{Group: "apps", Kind: "Deployment"}: `spec.?paused.orValue(false) || ` + observed + `status.?replicas.orValue(0) == spec.replicas && ` +
			atLeast("updatedReplicas", "spec.replicas") + ` && ` + atLeast("availableReplicas", "spec.replicas"),
		{Group: "apps", Kind: "ReplicaSet"}: hasReplicas,
		statefulSetKind: hasReplicas + ` && (` + onDelete + ` || ` +
			atLeast("updatedReplicas", "spec.replicas - spec.updateStrategy.?rollingUpdate.?partition.orValue(0)") + `)`,
		daemonSetKind: observed + atLeast("numberAvailable", "status.desiredNumberScheduled") + ` && (` + onDelete + ` || ` +
			atLeast("updatedNumberScheduled", "status.desiredNumberScheduled") + `)`,
		objects.JobKind: `spec.?suspend.orValue(false) || ` + isTrue("Complete"),
		podKind:         `status.phase == 'Succeeded' || ` + isTrue("Ready"),
		claimKind:       `status.phase != 'Lost'`, // Whatever mounts it waits for it.
		objects.CRDKind: isTrue("Established"),
		apiServiceKind:  isTrue("Available"),
	}
	// An expression applies to hooks too, which must be awaited as they are without one.
	hookCurrentOf = map[schema.GroupKind]string{objects.JobKind: currentOf[objects.JobKind], podKind: `status.phase == 'Succeeded'`}
	failedOf      = map[schema.GroupKind]string{objects.JobKind: isTrue("Failed"), podKind: `status.phase == 'Failed'`}

	// misjudged holds the kinds that kstatus gets wrong, each with a word that a chart or its values must have for that.
	misjudged = map[schema.GroupKind]string{
		statefulSetKind: "OnDelete", daemonSetKind: "OnDelete", claimKind: claimKind.Kind, apiServiceKind: apiServiceKind.Kind,
	}
	namedGroup = regexp.MustCompile(`apiVersion"?: *["']?([a-z0-9-]+(?:\.[a-z0-9-]+)+)/v\d`)
)

func atLeast(count, wanted string) string { return "status.?" + count + ".orValue(0) >= " + wanted }

func isTrue(condition string) string {
	// A new CRD's conditions are null.
	return fmt.Sprintf(`type(status.?conditions.orValue(0)) == list && status.conditions.exists(c, c.type == '%s' && c.status == 'True')`, condition)
}

// healthCheckExprs returns the expressions for the kinds that have checks, and for those that the texts may render to
// and kstatus may misjudge. That includes any custom resource, whose observedGeneration may be a string.
func healthCheckExprs(texts [][]byte, checks []appv1.HealthCheck) (exprs []kustomize.CustomHealthCheck) {
	kinds := map[schema.GroupKind][]appv1.HealthCheck{}
	for _, text := range texts {
		for kind, word := range misjudged {
			if bytes.Contains(text, []byte(word)) {
				kinds[kind] = nil
			}
		}
		for _, match := range namedGroup.FindAllSubmatch(text, -1) {
			if group := string(match[1]); !scheme.Scheme.IsGroupRegistered(group) && group != objects.CRDKind.Group && group != apiServiceKind.Group {
				kinds[schema.GroupKind{Group: group}] = nil
			}
		}
	}
	for _, check := range checks {
		kind := schema.FromAPIVersionAndKind(check.APIVersion, check.Kind).GroupKind()
		kinds[kind] = append(kinds[kind], check)
	}
	delete(kinds, appKind) // Every HelmRelease has one for it, and Flux refuses a second.
	for _, kind := range slices.SortedFunc(maps.Keys(kinds), func(a, b schema.GroupKind) int { return strings.Compare(a.String(), b.String()) }) {
		exprs = append(exprs, kustomize.CustomHealthCheck{
			APIVersion: kind.WithVersion("v1").GroupVersion().String(), Kind: kind.Kind, HealthCheckExpressions: exprsOf(kind, kinds[kind]),
		})
	}
	return exprs
}

// exprsOf chooses by an object's name among the checks of its kind, since Flux takes one per kind.
func exprsOf(kind schema.GroupKind, checks []appv1.HealthCheck) kustomize.HealthCheckExpressions {
	current, failed := cmp.Or(currentOf[kind], byConditions), cmp.Or(failedOf[kind], "false")
	for _, check := range slices.Backward(checks) {
		if judge.Validate([]appv1.HealthCheck{check}) != nil {
			check.Current, check.Failed = "false", "" // It would stall the HelmRelease.
		}
		if check.Name == "" {
			current, failed = check.Current, cmp.Or(check.Failed, "false")
			continue
		}
		named := fmt.Sprintf("metadata.name == %q", check.Name)
		current, failed = choose(named, check.Current, current), choose(named, cmp.Or(check.Failed, "false"), failed)
	}
	current = choose(isHook, cmp.Or(hookCurrentOf[kind], "true"), current)
	if failed = choose(isHook, cmp.Or(failedOf[kind], "false"), failed); failed == "false" {
		failed = ""
	}
	return kustomize.HealthCheckExpressions{Current: current, Failed: failed}
}

// choose ends each branch with a line break, which ends a comment in it.
func choose(condition, then, otherwise string) string {
	if then == otherwise {
		return then
	}
	return fmt.Sprintf("%s ? (%s\n) : (%s\n)", condition, then, otherwise)
}

// texts returns what the change's manifest is made from. Only Flux renders it, and only once the HelmRelease is written.
// Of the chart it has only the words that matter, because a chart can unpack to 100 MiB.
func (a *attempt) texts() [][]byte {
	chart, read := a.change.Chart, a.backend.chartWords
	first := sync.OnceValue(func() [][]byte { return wordsIn(appendTexts(nil, chart.Helm())) })
	words, known, _ := read.PeekOrAdd(chart.Digest, first)
	if !known {
		words = first
	}
	return append([][]byte{a.values}, words()...)
}

// wordsIn returns those parts of the texts that healthCheckExprs looks for.
func wordsIn(texts [][]byte) (words [][]byte) {
	found := sets.New[string]()
	for _, text := range texts {
		for _, word := range misjudged {
			if bytes.Contains(text, []byte(word)) {
				found.Insert(word)
			}
		}
		for _, match := range namedGroup.FindAll(text, -1) {
			found.Insert(string(match))
		}
	}
	for word := range found {
		words = append(words, []byte(word))
	}
	return words
}

func appendTexts(texts [][]byte, chart *chartv2.Chart) [][]byte {
	values, _ := json.Marshal(chart.Values)
	texts = append(texts, values)
	for _, template := range chart.Templates {
		texts = append(texts, template.Data)
	}
	for _, subchart := range chart.Dependencies() {
		texts = appendTexts(texts, subchart)
	}
	return texts
}
