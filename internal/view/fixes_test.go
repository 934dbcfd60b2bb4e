package view_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/view"
	. "strata.dev/strata/internal/view/viewtest"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/placement"
	"strata.dev/strata/pkg/values"
)

// The tests in this file take their references from the packages that report them.

func coreCatalog(t *testing.T, spec string) *appv1.Catalog {
	c := &appv1.Catalog{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "core"}}
	NewWithT(t).Expect(json.Unmarshal([]byte(spec), &c.Spec)).To(Succeed())
	return c
}

// adviceOn returns the commands for cni, once it has the problem.
func adviceOn(g Gomega, state appv1.ReleaseState, p appv1.Problem) []string {
	w := twoApps()
	w.App("cni").Status.Release.Status = state
	withProblem(p)(w)
	return commandsOf(why(g, w.Model(), "cni").Fixes)
}

func TestAdviceOnAMissingInput(t *testing.T) {
	for spec, command := range map[string]string{
		`{"config": {"configMap": {"name": "v.1", "namespace": "org"}}}`: "kubectl create configmap v.1 -n org --from-file=values=FILE",
		`{"config": {"secret": {"name": "v", "namespace": "org"}}}`:      "kubectl create secret generic v -n org --from-file=values=FILE",
		`{"secretRef": {"name": "login"}}`:                               "kubectl create secret generic login -n default --from-file=username --from-file=password",
	} {
		g := NewWithT(t)
		source := inputs.Static{Catalogs: map[types.NamespacedName]*appv1.Catalog{{Namespace: "default", Name: "core"}: coreCatalog(t, spec)}}
		missing := inputs.Of(twoApps().App("cni"), placement.Trust{}, source).Problem
		g.Expect(missing).NotTo(BeNil(), spec)
		p := appv1.Problem{Reason: appv1.ReasonInvalid, Object: missing.Object.Reference(), Missing: missing.Content}
		g.Expect(adviceOn(g, missing.State, p)).To(ConsistOf(command), missing.Message)
	}
}

func TestAdviceOnValuesThatCannotBeRead(t *testing.T) {
	for kind, command := range map[values.Kind]string{
		values.ConfigMap: "kubectl edit configmap v -n org",
		values.Secret:    "kubectl edit secret v -n org",
	} {
		g := NewWithT(t)
		_, err := values.Merge([]values.Source{{Kind: kind, Name: "org/v", Data: map[string][]byte{"values": []byte("a: [")}}})
		unreadable, ok := errors.AsType[*values.Error](err)
		g.Expect(ok).To(BeTrue())
		g.Expect(adviceOn(g, unreadable.State, appv1.Problem{Reason: appv1.ReasonInvalid, Object: unreadable.Object})).To(ConsistOf(command))
	}
}

func TestAdviceLeadsToTheAppSetThatKeepsAnApp(t *testing.T) {
	g, w := NewWithT(t), twoApps()
	withProblem(appv1.Problem{Reason: appv1.ReasonInvalid})(w)
	w.App("cni").Labels[priorityv1.AppSetLabel] = "base"
	g.Expect(commandsOf(why(g, w.Model(), "cni").Fixes)).To(ConsistOf("kubectl edit appset base"))
	w.App("cni").Annotations = map[string]string{priorityv1.AppSetLeftAnnotation: "the AppSet has been deleted"}
	g.Expect(commandsOf(why(g, w.Model(), "cni").Fixes)).To(ConsistOf("kubectl edit app cni -n org"))

	w = twoApps()
	w.App("shop").Labels[priorityv1.AppSetLabel], w.App("shop").Spec.Dependencies.RequiresDeployed = "base", []appv1.Dependency{"db"}
	w.RollOut()
	g.Expect(commandsOf(why(g, w.Model(), "shop").Fixes)).To(ConsistOf("kubectl edit appset base", overrideInstall))
}

func TestAdviceOnACatalog(t *testing.T) {
	const editCatalog = "kubectl edit catalog core -n default"
	repository := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/up/index.yaml" {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		_, _ = w.Write([]byte("apiVersion: v1\nentries:\n  cni:\n  - {name: cni, version: 0.1.0, urls: [cni.tgz]}\n"))
	}))
	defer repository.Close()
	for name, tc := range map[string]struct{ url, command string }{
		"no such version":        {repository.URL + "/up", editCNI},
		"the repository is down": {repository.URL + "/down", editCatalog},
		"its URL is refused":     {"charts", editCatalog},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			source := catalog.Source{Catalog: coreCatalog(t, `{"storage": {"URL": "`+tc.url+`"}}`)}
			_, _, err := catalog.NewCache(catalog.Options{}).Get(t.Context(), source, "cni", "1.0.0")
			failure, ok := errors.AsType[*catalog.Error](err)
			g.Expect(ok).To(BeTrue())
			g.Expect(adviceOn(g, failure.State, appv1.Problem{Reason: failure.Reason, Object: failure.Object})).To(ConsistOf(tc.command))
		})
	}
}

func TestAdviceOnARefusedKubeConfig(t *testing.T) {
	g, w := NewWithT(t), twoApps()
	withObstacle(appv1.Problem{Reason: appv1.ReasonInvalid, Object: kubeConfig})(w)
	g.Expect(commandsOf(why(g, w.Model(), "cni").Fixes)).To(ConsistOf("kubectl edit secret prod-kubeconfig -n org"))
}

func TestAClustersPauseIsKnownWithoutItsClusterLayers(t *testing.T) {
	g, w := NewWithT(t), twoApps()
	w.Schedule()
	w.Layers[Key(Cluster)].Annotations = map[string]string{appv1.PausedAnnotation: "true"}
	w.Settle()
	objects := w.Objects()
	objects.ClusterLayers, objects.ClusterLayersHidden = nil, true
	g.Expect(commandsOf(why(g, view.New(objects, w.Now), "shop").Fixes)).To(ConsistOf("strata resume prod -n org"))
}

// A reader who cannot run the scheduler's rules has only the status to go by.
func TestTheCauseIsNotTakenFromTheMessage(t *testing.T) {
	for name, test := range map[string]struct {
		edit  func(*appv1.AppStatus)
		chain string
	}{
		"reworded":                 {func(s *appv1.AppStatus) { s.Conditions[0].Message = "other words" }, "shop:Layer > layer core > cni:Delivery"},
		"written by version 0.1.0": {func(s *appv1.AppStatus) { s.WaitingFor = appv1.WaitingFor{} }, "shop:Layer"},
	} {
		t.Run(name, func(t *testing.T) {
			g, w := NewWithT(t), twoApps()
			w.Settle()
			test.edit(&w.App("shop").Status)
			g.Expect(chainOf(why(g, w.CustomerModel(), "shop"))).To(Equal(test.chain))
		})
	}
}
