//go:build e2e

package e2e

import (
	"bufio"
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/integration/internal/process"
	"strata.dev/strata/internal/view"
)

const (
	wrongImage = `{image: "localhost/no-such-image:1"}`
	// The probe keeps a container from counting as ready in the moment before it exits.
	neverReady = `readinessProbe: {exec: {command: ["false"]}}`
)

// fault is an App of the chart faulty, and what Strata must say of it.
type fault struct {
	name, values string
	reason       appv1.DiagnosisReason
	// cause matches the message, and advice begins the first command that is offered.
	cause, advice string
}

var faults = []fault{
	{"wrong-image", `{container: ` + wrongImage + `}`, appv1.DiagnosisImagePull,
		`^Pod web-\S+ of Deployment web is in ImagePullBackOff: cannot pull the image localhost/no-such-image:1`, "kubectl describe pod web-"},
	{"reverted", `{kind: StatefulSet, container: ` + wrongImage + `}`, appv1.DiagnosisImagePull,
		`^Pod web-0 of StatefulSet web is in ImagePullBackOff`, "kubectl describe pod web-0"},
	{"crash-loop", `{container: {command: [sh, -c, "echo only in the log; exit 42"], ` + neverReady + `}}`, appv1.DiagnosisCrashLoop,
		`is in CrashLoopBackOff: container main exited with code 42$`, "kubectl logs web-"},
	{"unschedulable", `{container: {resources: {requests: {cpu: "1000"}}}}`, appv1.DiagnosisUnschedulable,
		`is Unschedulable: .*Insufficient cpu`, "kubectl describe pod web-"},
	{"missing-secret", `{container: {envFrom: [{secretRef: {name: database}}]}}`, appv1.DiagnosisConfig,
		`cannot start container main .*secret "database" not found`, "kubectl describe pod web-"},
	{"missing-volume", `{pod: {volumes: [{name: tls, secret: {secretName: tls}}]}, container: {volumeMounts: [{name: tls, mountPath: /tls}]}}`,
		appv1.DiagnosisMount, `secret "tls" not found`, "kubectl describe pod web-"},
	{"webhook-denies", `{}`, appv1.DiagnosisFailedCreate,
		`^Deployment web cannot create its Pods .*denies.e2e.strata.dev.*this team may run no Pods`, "kubectl describe deployment web"},
	{"webhook-down", `{kind: DaemonSet}`, appv1.DiagnosisFailedCreate,
		`^DaemonSet web cannot create its Pods .*failed calling webhook "down.e2e.strata.dev"`, "kubectl describe daemonset web"},
	{"job-exits", `{kind: Job, container: {command: [sh, -c, "exit 3"]}}`, appv1.DiagnosisError,
		`^Pod web-\S+ of Job web has failed: container main exited with code 3$`, "kubectl logs web-"},
	{"hook-exits", `{hook: {command: [sh, -c, "exit 3"]}}`, appv1.DiagnosisError,
		`^Pod migrate-\S+ of Job migrate has failed: container main exited with code 3$`, "kubectl logs migrate-"},
	{"hook-restarts", `{hookRestarts: 2, hook: {command: [sh, -c, "exit 3"]}}`, appv1.DiagnosisCrashLoop,
		`^Pod migrate-\S+ of Job migrate is in CrashLoopBackOff: container main exited with code 3$`, "kubectl logs migrate-"},
	{"hook-image", `{hook: ` + wrongImage + `}`, appv1.DiagnosisImagePull,
		`^Pod migrate-\S+ of Job migrate is in ImagePullBackOff: cannot pull the image localhost/no-such-image:1`, "kubectl describe pod migrate-"},
}

func nameCauses(c *cluster) {
	// These two run well at first, so that their fault comes with an upgrade.
	well := []app{{"wrong-image", "acme", "faulty", "{}"}, {"reverted", "acme", "faulty", "{kind: StatefulSet}"}}
	c.apply("1.0.0", well...)
	c.sh("for webhook in denies down; do kubectl create namespace webhook-$webhook; kubectl label namespace webhook-$webhook webhook=$webhook; done")
	dashboard := c.openDashboard()
	c.awaitUp()

	var broken []app
	for _, f := range faults {
		broken = append(broken, app{f.name, "acme", "faulty", f.values})
	}
	c.apply("1.0.0", broken...)
	for _, f := range faults {
		c.expectCause(f, dashboard)
	}
	c.Eventually(func() string { return new(c.status("hook-restarts")).Ready().Message }).Should(MatchRegexp("reached the specified backoff limit; .* exited with code 3$"))
	c.follow(c.why("crash-loop").Fixes, "kubectl logs", "only in the log")
	c.Expect(c.sh("kubectl get apps,events -n %s -o jsonpath={..status}{..message}", home)).NotTo(ContainSubstring("only in the log"))

	// The values are right again, but a StatefulSet does not replace a Pod that is not ready.
	c.apply("1.0.0", well...)
	c.expectCause(fault{name: "reverted", reason: appv1.DiagnosisOutdated, advice: "kubectl delete pod web-0",
		cause: `^Pod web-0 of StatefulSet web keeps an earlier template until it is deleted, and is in ImagePullBackOff`}, dashboard)
	fixes := c.why("reverted").Fixes
	c.Expect(fixes).To(HaveLen(1))
	c.follow(fixes, "kubectl delete pod", "deleted")
	c.sh("kubectl wait --for=condition=Ready app/wrong-image app/reverted -n %s --timeout %s", home, patience)
	c.Expect(c.status("wrong-image").Delivery.Diagnosis).To(BeZero())

	for _, a := range broken {
		c.sh("kubectl delete app %s -n %s --wait=false", a.name, home)
	}
	c.awaitUp()
}

// expectCause wants the same words in the App's status, why, wait and the dashboard. A Job's Pod changes with each try.
func (c *cluster) expectCause(f fault, dashboard func(path string) string) {
	c.t.Helper()
	c.Eventually(func(g Gomega) {
		status := c.status(f.name)
		d := status.Delivery.Diagnosis
		g.Expect(d).To(SatisfyAll(HaveField("Reason", f.reason), HaveField("Message", MatchRegexp(f.cause))))
		g.Expect(status.Ready().Message).To(HaveSuffix(d.Message))
		why := c.why(f.name)
		g.Expect(why.Chain).To(HaveExactElements(SatisfyAll(HaveField("Message", HaveSuffix(d.Message)), HaveField("Tone", Not(Equal(view.ToneActive))))))
		g.Expect(why.Fixes[0].Command).To(HavePrefix(f.advice))
		g.Expect(c.try("strata wait in-cluster -n strata-system --timeout 0").Stdout).To(ContainSubstring(d.Message))
		quoted, err := json.Marshal(d.Message)
		c.must(err)
		g.Expect(dashboard("/api/apps/" + home + "/" + f.name)).To(ContainSubstring(string(quoted)))
		c.t.Logf("%s, %s after its admission: %s", f.name, time.Since(status.Admission.At.Time).Round(time.Second), status.Ready().Message)
	}).Should(Succeed(), f.name)
	if *record != "" {
		c.sh("kubectl get deployments,replicasets,statefulsets,daemonsets,jobs,pods,events -n %s -o yaml >%s",
			f.name, view.Quote(filepath.Join(c.root, *record, f.name+"-"+string(f.reason)+".yaml")))
	}
}

// openDashboard forwards a port to the dashboard's Pod, and returns a function that reads a page as a viewer.
func (c *cluster) openDashboard() func(path string) string {
	token := c.sh(`{ kubectl create serviceaccount viewer -n default
		kubectl create clusterrolebinding viewer --clusterrole strata-viewer --serviceaccount default:viewer; } >&2
		kubectl create token viewer -n default`)
	address, err := process.FreeAddress()
	c.must(err)
	_, port, _ := strings.Cut(address, ":")
	forward, err := process.Start(c.command("exec kubectl -n strata-system port-forward service/strata-dashboard " + port + ":80"))
	c.must(err)
	c.t.Cleanup(forward.Kill)
	return func(path string) string {
		request, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, "http://"+address+path, http.NoBody)
		c.must(err)
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err.Error()
		}
		defer func() { _ = response.Body.Close() }()
		page, _ := bufio.NewReader(response.Body).ReadString('\n') // The rest are its updates.
		return page
	}
}
