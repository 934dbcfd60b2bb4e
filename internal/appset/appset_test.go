package appset

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/keys"
)

const required = "catalog: c, name: n1, namespace: ns, version: 1.0.0"

var prod = Cluster{Key: types.NamespacedName{Namespace: "org-a", Name: "prod"}, Exists: true, Labels: labels.Set{"region": "eu", "a.io/b": "true", "home": "org-a", "other": "org-b"}}

// setsOf names the AppSets set0, set1 and so on.
func setsOf(t *testing.T, specs ...string) Sets {
	t.Helper()
	sources := make([]priorityv1.AppSet, len(specs))
	for i, spec := range specs {
		sources[i].Name = fmt.Sprint("set", i)
		NewWithT(t).Expect(yaml.UnmarshalStrict([]byte("{namespaces: ['org-*'], "+spec+"}"), &sources[i].Spec)).To(Succeed())
	}
	return Compile(sources)
}

func one(fields string) string {
	return "apps: [{name: x, spec: {" + required + ", " + fields + "}}]"
}

func TestOnlyThePlaceholdersAreReplacedAndAsText(t *testing.T) {
	for written, want := range map[string]string{
		`{a: "${cluster.name}.${cluster.namespace}", b: ["${cluster.labels.region}"]}`: `{"a": "prod.org-a", "b": ["eu"]}`,
		`{a: "${cluster.labels.a.io/b}"}`:                                              `{"a": "true"}`,
		`{"${cluster.name}": 12345678901234567, n1: null, f: 0.5}`:                     `{"prod": 12345678901234567, "n1": null, "f": 0.5}`,
		`{a: "$${cluster.name} $${HOME} $$ $x"}`:                                       `{"a": "${cluster.name} ${HOME} $$ $x"}`,
		`{a: "${HOME} ${cluster.nmae} ${ cluster.name } {{ .x }}"}`:                    `{"a": "${HOME} ${cluster.nmae} ${ cluster.name } {{ .x }}"}`,
	} {
		e := setsOf(t, one("values: "+written)).Entries(prod)[0]
		NewWithT(t).Expect(e.Problem).To(BeZero())
		NewWithT(t).Expect(e.App.Spec.Values.Raw).To(MatchJSON(want))
	}
	// No API server takes such a label, but a file may hold one.
	hostile := prod
	hostile.Labels = labels.Set{"x": `", "admin": true, "${cluster.name}": "` + "\nb: 1"}
	var values map[string]string
	NewWithT(t).Expect(json.Unmarshal(setsOf(t, one(`values: {a: "${cluster.labels.x}"}`)).Entries(hostile)[0].App.Spec.Values.Raw, &values)).To(Succeed())
	NewWithT(t).Expect(values).To(Equal(map[string]string{"a": hostile.Labels["x"]}))
}

func TestOverridesAreMergePatchesInOrder(t *testing.T) {
	e := setsOf(t, one("values: {a: 1, b: {c: 2, d: 3}}")+`, overrides: [
		{app: x, spec: {version: 2.0.0, values: {a: null, b: {c: "${cluster.name}"}, l: [{z: null}]}}},
		{app: x, clusterSelector: {matchLabels: {region: eu}}, spec: {version: 3.0.0}},
		{app: x, clusterSelector: {matchLabels: {region: us}}, spec: {version: 4.0.0}}]`).Entries(prod)[0]
	NewWithT(t).Expect(e.App.Spec).To(And(HaveField("Version", "3.0.0"), HaveField("Values.Raw", MatchJSON(`{"b": {"c": "prod", "d": 3}, "l": [{"z": null}]}`))))
}

func TestAnEntryThatCannotBeWrittenSaysWhy(t *testing.T) {
	const foreign = "may name no namespace but the cluster's"
	for spec, want := range map[string]string{
		one(`values: {a: "${cluster.labels.zone}"}`):               "the cluster has no label zone",
		one("verison: 2.0.0"):                                      `unknown field "verison"`,
		one("wait: 'no'"):                                          "wait of type bool",
		one(`values: {prod: 1, "${cluster.name}": 2}`):             `both become "prod"`,
		one("") + ", overrides: [{app: x, spec: {version: null}}]": "spec.version is missing",
		one("") + ", clusterSelector: {matchLabels: {'a b': c}}":   "clusterSelector cannot be read",
		one("") + ", overrides: [{app: y1, clusterSelector: {matchLabels: {region: eu}}, spec: {}}]":                            `is for "y1"`,
		one("") + ", overrides: [{app: y1, clusterSelector: {matchLabels: {region: us}}, spec: {}}]":                            "",
		one(`userConfig: {secret: {name: "${cluster.labels.region}", namespace: shared}}`):                                      foreign,
		one(`catalogNamespace: "${cluster.labels.other}"`):                                                                      foreign,
		one(`kubeConfig: {secret: {name: s, namespace: "${cluster.labels.other}"}}`):                                            foreign,
		one(`extraConfigs: [{name: s, namespace: "x-${cluster.labels.home}"}]`):                                                 foreign,
		one("kubeConfig: {inCluster: true}") + `, overrides: [{app: x, spec: {namespace: "${cluster.labels.other}"}}]`:          foreign,
		one(`config: {secret: {name: s, namespace: "${cluster.labels.home}"}}, values: {namespace: "${cluster.labels.other}"}`): "",
		"apps: [{name: x, labels: {a: 'b c'}, spec: {" + required + "}}]":                                                       "metadata.labels",
	} {
		sets := setsOf(t, spec)
		outcome := decide(sets, prod)[0]
		NewWithT(t).Expect(outcome.Problem.Message).To(ContainSubstring(want), spec)
		NewWithT(t).Expect(outcome.Verb == Create).To(Equal(want == ""), spec)
	}
}

func decide(sets Sets, c Cluster, apps ...*appv1.App) []Outcome {
	var labelled []*appv1.App
	byKey := map[types.NamespacedName]*appv1.App{}
	for _, app := range apps {
		byKey[keys.Of(app)] = app
		if cluster, ok := ClusterOfApp(app); ok && cluster == c.Key {
			labelled = append(labelled, app)
		}
	}
	return sets.Decide(c, sets.Entries(c), labelled, func(key types.NamespacedName) *appv1.App { return byKey[key] })
}

func TestAnUpdateKeepsWhatPeopleAddedAndDropsWhatTheEntryLost(t *testing.T) {
	g := NewWithT(t)
	before := setsOf(t, "apps: [{name: x, labels: {old: a, giantswarm.io/cluster: other}, annotations: {old: a}, spec: {"+required+", wait: false}}]")
	app := decide(before, prod)[0].App
	g.Expect(decide(before, prod, app)).To(ConsistOf(HaveField("Verb", BeEmpty())))
	app.Labels["mine"], app.Annotations[appv1.ApprovedAnnotation] = "b", "abc"
	g.Expect(decide(before, prod, app)).To(ConsistOf(HaveField("Verb", BeEmpty())))

	updated := decide(setsOf(t, one("")), prod, app)[0]
	g.Expect(updated.Verb).To(Equal(Update))
	g.Expect(updated.App.Spec.Wait).To(BeNil())
	g.Expect(updated.App.Labels).To(Equal(map[string]string{"mine": "b", appv1.ClusterLabel: "prod", priorityv1.AppSetLabel: "set0"}))
	g.Expect(updated.App.Annotations).To(And(HaveKey(appv1.ApprovedAnnotation), Not(HaveKey("old"))))
}

func TestOneNameHasOneOwner(t *testing.T) {
	g := NewWithT(t)
	conflict := func(text string) OmegaMatcher {
		return And(HaveField("Verb", BeEmpty()), HaveField("Problem.Message", ContainSubstring(text)))
	}
	g.Expect(decide(setsOf(t, one(""), one("")), prod)).To(HaveExactElements(HaveField("Verb", Create), conflict("belongs to AppSet set0")))

	sets, longer := setsOf(t, "prune: true, apps: [{name: eu-x, spec: {"+required+"}}, {name: x, spec: {"+required+"}}]"), prod
	longer.Key.Name = "prod-eu"
	g.Expect(decide(sets, longer, decide(sets, prod)[0].App)).To(HaveExactElements(HaveField("Verb", Create), conflict("belongs to another cluster")))
}

func TestWhatIsNeverPruned(t *testing.T) {
	pruning := "prune: true, clusterSelector: {matchLabels: {region: eu}}, "
	app := decide(setsOf(t, pruning+one("")), prod)[0].App
	unread, unlabelled := prod, prod
	unread.Labels, unread.Unread, unlabelled.Labels = nil, "forbidden", nil
	handedOver := app.DeepCopy()
	handedOver.Labels[priorityv1.AppSetLabel] = "set1"
	pruned := ContainElement(HaveField("Verb", Prune))
	NewWithT(t).Expect(decide(setsOf(t, pruning+one("")), unlabelled, app)).To(pruned)
	for name, outcomes := range map[string][]Outcome{
		"the labels cannot be read":             decide(setsOf(t, pruning+one("")), unread, app),
		"the entry has a typo":                  decide(setsOf(t, pruning+one("wiat: false")), prod, app),
		"the entry lacks a label":               decide(setsOf(t, pruning+one(`releaseName: "${cluster.labels.zone}"`)), prod, app),
		"the selector has a typo":               decide(setsOf(t, "prune: true, clusterSelector: {matchExpressions: [{key: a, operator: in}]}, "+one("")), prod, app),
		"the entry has moved":                   decide(setsOf(t, pruning, one("")), prod, app),
		"it is handed over before its entry is": decide(setsOf(t, "", pruning), prod, handedOver),
		"the AppSet is gone":                    decide(nil, prod, app),
	} {
		NewWithT(t).Expect(outcomes).To(And(Not(BeEmpty()), Not(pruned)), name)
	}
}

func TestLosingTheSecretOrTheClusterPrunesNoRelease(t *testing.T) {
	sets, managed := setsOf(t, "prune: true, clusterSelector: {matchLabels: {region: eu}}, "+one("")), prod
	managed.InClusterAPI = true
	app := decide(sets, managed)[0].App
	for policy, clusters := range map[appv1.DeletionPolicy][]Cluster{
		appv1.DeletionOrphan: {{Key: prod.Key}, {Key: prod.Key, Exists: true}},
		"":                   {{Key: prod.Key, Exists: true, InClusterAPI: true}},
	} {
		for _, c := range clusters {
			NewWithT(t).Expect(decide(sets, c, app)).To(ConsistOf(And(HaveField("Verb", Prune), HaveField("App.Spec.DeletionPolicy", policy))))
		}
	}
}

func TestAnAppSetIsForTheInstallationsThatMaySeeItsApps(t *testing.T) {
	set := setsOf(t, `apps: [{name: x, labels: {team: a, env: "${cluster.labels.env}"}, spec: {}}]`)[0]
	for text, want := range map[string]bool{"": true, "team=a,env=prod,giantswarm.io/cluster=x": true, "team=b": false, "!strata.dev/app-set": false} {
		selector, err := labels.Parse(text)
		NewWithT(t).Expect(set.MayMatch(selector), err).To(Equal(want), text)
	}
}

func TestTheStatusIsBoundedAndNoClusterHidesAnother(t *testing.T) {
	g, sets := NewWithT(t), setsOf(t, "overrides: [{app: gone, spec: {}}]")
	reports := map[types.NamespacedName]Report{}
	add := func(name string, reason priorityv1.AppSetReason, count int) {
		c := prod
		c.Key.Name = name
		outcomes := []Outcome{{Set: "set0"}}
		for range count {
			outcomes = append(outcomes, Outcome{Set: "set0", App: &appv1.App{}, Problem: Problem{reason, string(make([]byte, 1<<16))}})
		}
		reports[c.Key] = sets.Reports(c, outcomes)["set0"]
	}
	add("a", priorityv1.AppSetLeft, 100)
	add("b", priorityv1.AppSetFailed, 1000)
	add("c", priorityv1.AppSetMissingLabel, 1)
	status := sets[0].Summarise(reports, &priorityv1.AppSetStatus{}, time.Now())
	g.Expect([]int32{status.Clusters, status.Apps, status.Left, status.MoreProblems}).To(Equal([]int32{3, 3, 100, 1102 - maxProblems}))
	g.Expect(status.Problems[:3]).To(HaveExactElements(HaveField("Message", ContainSubstring(`"gone"`)), HaveField("Cluster", "b"), HaveField("Cluster", "c")))
	g.Expect(status.Problems).To(And(HaveLen(maxProblems), HaveEach(WithTransform(func(p priorityv1.AppSetProblem) int { return len(p.Message) }, BeNumerically("<=", maxMessage)))))
	g.Expect(status.Conditions).To(ConsistOf(And(HaveField("Status", metav1.ConditionFalse), HaveField("Message", HaveSuffix("(and 1001 more)")))))
	g.Expect(sets[0].Summarise(reports, &status, time.Now().Add(time.Hour))).To(Equal(status))
}
