package cli

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"strata.dev/strata/internal/view"
	"strata.dev/strata/internal/view/viewtest"
)

func TestObserversRefuseBadUsage(t *testing.T) {
	for line, message := range map[string]string{
		"status a b":                       "at most 1",
		"status a/b/c":                     "neither NAME nor NAMESPACE/NAME",
		"status -o wide":                   "use one of text, json, yaml",
		"why":                              "the name of one App",
		"wait":                             "the name of one cluster",
		"wait a --timeout=-1s":             "negative",
		"dashboard --listen=8080":          "HOST:PORT",
		"dashboard --listen=:0":            "would lend your kubeconfig",
		"dashboard --listen=0.0.0.0:0":     "would lend your kubeconfig",
		"dashboard --listen=app.example:0": "would lend your kubeconfig",
	} {
		NewWithT(t).Expect(execute(t, "", strings.Fields("strata "+line)...)).To(failsWith(exitUsage, message), line)
	}
}

func TestAnOutageIsSaidOnceAndLeavesTheDataAlone(t *testing.T) {
	g := NewWithT(t)
	var out, warnings strings.Builder
	d := (&environment{Streams: Streams{Out: &out, Err: &warnings}}).newDisplay()
	for _, outage := range []error{nil, io.EOF, io.EOF, nil, io.EOF} {
		g.Expect(d.warn(moment{outage: outage})).To(Succeed())
	}
	g.Expect(warnings.String()).To(Equal(strings.Repeat("00:00:00Z out of date, reconnecting: EOF\n", 2)))
	g.Expect(out.String()).To(BeEmpty())
}

// pausedCluster stores a paused App and its ClusterLayers as a controller would have left them.
func pausedCluster(t *testing.T, name string) (namespace string) {
	g, kube, w := NewWithT(t), testCluster(t).Client, viewtest.New()
	namespace = testNamespace(t)
	w.Policies = nil
	app := w.AddOn(name, name+"-shop", "any")
	app.Namespace, app.Annotations["strata.dev/paused"] = namespace, "true"
	app.Status.Resolution.Chart = nil
	w.Settle()

	status := app.Status
	g.Expect(kube.Create(t.Context(), app)).To(Succeed())
	app.Status = status
	g.Expect(kube.Status().Update(t.Context(), app)).To(Succeed())
	layers := w.Layers[client.ObjectKey{Namespace: namespace, Name: name}]
	layersStatus := *layers.Status.DeepCopy()
	g.Expect(kube.Create(t.Context(), layers)).To(Succeed())
	layers.Status = layersStatus
	g.Expect(kube.Status().Update(t.Context(), layers)).To(Succeed())
	return namespace
}

func TestObserversFindTheirSubject(t *testing.T) {
	g := NewWithT(t)
	first, second := pausedCluster(t, "twin"), pausedCluster(t, "twin")
	only := pausedCluster(t, "single")

	g.Expect(executeLive(t, "", "status", "single", "-A")).To(succeedsWith(only + "/single  ! Waiting"))
	g.Expect(executeLive(t, "", "status", second+"/twin")).To(succeedsWith(second + "/twin"))
	g.Expect(executeLive(t, "", "status", "-n", only)).To(succeedsWith("1 cluster "))
	g.Expect(executeLive(t, "", "status", "-n", "empty")).To(succeedsWith("No clusters in the namespace empty"))
	g.Expect(executeLive(t, "", "status", "single")).To(failsWith(exitProblem, "try -n "+only))
	g.Expect(executeLive(t, "", "status", "twin", "-A")).To(And(failsWith(exitUsage, first), failsWith(exitUsage, second)))
	g.Expect(executeLive(t, "", "wait", "twin", "-A")).To(failsWith(exitUsage, "choose with -n"))
	g.Expect(executeLive(t, "", "why", "absent", "-A")).To(failsWith(exitProblem, "no App is named absent in any namespace"))
	g.Expect(executeLive(t, "", "why", "singel-shop", "-n", only)).To(failsWith(exitProblem, "; did you mean single-shop?"))
	g.Expect(executeLive(t, "", "why", "single-shop", "-A", "-o", "yaml")).To(And(
		succeedsWith("cause: PausedApp"), succeedsWith("--kubeconfig")))
	g.Expect(executeLive(t, "", "wait", "absent", "--timeout=0", "-o", "json")).To(failsWith(exitProblem, "absent is not up: no cluster is named"))

	result := executeLive(t, "", "wait", "single", "-n", only, "--timeout=0", "-o", "json")
	g.Expect(result).To(And(HaveField("Status", exitProblem), HaveField("Err", ContainSubstring("single-shop: paused by"))))
	var cluster view.Cluster
	g.Expect(json.Unmarshal([]byte(result.Out), &cluster)).To(Succeed())
	g.Expect(cluster).To(And(HaveField("State", view.Waiting), HaveField("Cause.Name", "single-shop")))
}

func TestAWatchOfAnAmbiguousNameEnds(t *testing.T) {
	pausedCluster(t, "double")
	pausedCluster(t, "double")
	for _, format := range []string{"text", "json", "yaml"} {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		args := []string{"strata", "--kubeconfig", testCluster(t).KubeconfigPath, "status", "double", "-A", "--watch", "-o", format}
		status := Run(ctx, args, Streams{Out: io.Discard, Err: io.Discard})
		cancel()
		NewWithT(t).Expect(status).To(Equal(exitUsage), format)
	}
}
