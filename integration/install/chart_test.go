package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

var crds = []string{
	"apps.application.giantswarm.io", "catalogs.application.giantswarm.io",
	"apppriorities.apppriority.application.giantswarm.io", "clusterlayers.apppriority.application.giantswarm.io",
	appSetsResource, "changewindows.apppriority.application.giantswarm.io",
}

// TestChart follows one release of Strata from its first install to its removal. Each step builds on the last.
func TestChart(t *testing.T) {
	t.Parallel()
	s := newSite(t, localcluster.Options{})
	s.install("")
	s.Expect(strings.Fields(s.kubectl("get", "apppriorities", "--output", "jsonpath={.items[*].metadata.name}"))).To(
		ConsistOf("bundles", "core", "defaults", "customer"))
	running := s.run()

	t.Run("an upgrade leaves replicas to the autoscaler", func(t *testing.T) { s.in(t).webAndWorker() })
	t.Run("a customer can ask why", func(t *testing.T) { s.in(t).customerAsksWhy() })

	r := s.newRollout("live", home, "live")
	r.start()
	r.finish()
	s.expectNoRefusals(running)

	// The upgrade changes the CRDs and the version, and splits the controller in two.
	r.markHistory()
	s.helm("split: true", "upgrade", "strata", s.nextChart(), "--reuse-values")
	s.expectUpgradedCRDs()
	// Its service account has gone, so it cannot give up its leases, and may have exited on losing them.
	_ = running["strata"][0].Stop()
	s.expireLeases()
	running = s.run()
	s.Expect(running).To(SatisfyAll(HaveLen(2), HaveKey("strata-scheduler"), HaveKey("strata-deployer")))
	// Once another cluster has come up, the new processes have had their chance at this one.
	witness := s.newRollout("witness", home, "witness")
	witness.start()
	witness.finish()
	s.Expect(r.since()).To(BeEmpty())

	// The policies go with the chart, which must not release a change that they hold.
	s.Simulator.Hold(r.target, r.release("network"))
	r.upgrade()
	r.awaitReason("shop", appv1.ReasonWaitingForLayer)
	s.Eventually(func() localcluster.Events { return r.since().Workloads().Type(localcluster.Restarted) }).Should(HaveLen(1))
	s.helm("", "uninstall", "strata")
	time.Sleep(harness.Quiet)
	for _, controller := range running.all() {
		controller.Kill()
	}
	s.Expect(s.deployments()).To(BeEmpty())
	s.kubectl(append([]string{"get", "crd"}, crds...)...)
	s.Expect(r.since().Of(r.release("metrics"), r.release("shop"))).To(BeEmpty())
	s.Expect(s.history(r.target).Workloads().Type(localcluster.Deleted)).To(BeEmpty())

	// A new install takes up the CRDs that were kept, and the rollout where it stood.
	s.Simulator.Recover(r.target, r.release("network"))
	s.expireLeases()
	s.install("")
	s.run()
	r.finish()

	// The documented way to leave Strata behind.
	r.markHistory()
	s.kubectl("delete", "crd", appSetsResource, appsResource, "--timeout", harness.Patience.String())
	s.helm("", "uninstall", "strata")
	s.kubectl("delete", "--ignore-not-found", "-f", inRepository(t, "config/crd"))
	s.Expect(r.since().Workloads()).To(BeEmpty())
	s.Expect(strings.Fields(mustExecute(t, command{program: tool(t, "helm"), kubeconfig: s.KubeconfigPath,
		args: []string{"list", "--namespace", r.target, "--deployed", "--short"}}))).To(HaveLen(len(stack)))
}

// TestChartOverExistingCRDs installs where another tool put the CRDs, and upgrades without the hook's help.
func TestChartOverExistingCRDs(t *testing.T) {
	t.Parallel()
	s := newSite(t, localcluster.Options{})
	s.must(s.CreateNamespace(t.Context(), home))
	s.kubectl("apply", "--server-side", "-f", inRepository(t, "config/crd"))
	s.awaitCRDs()
	s.kubectl("apply", "-f", inRepository(t, "config/samples/app.yaml"))
	s.helm("", "install", "strata", inRepository(t, chartDir), "--take-ownership", "--force-conflicts")
	s.kubectl("get", appsResource, "ingress", "--namespace", home)

	next := s.nextChart()
	mustExecute(t, command{
		program: tool(t, "kubectl"), kubeconfig: s.KubeconfigPath, stdin: mustExecute(t, command{program: tool(t, "helm"), args: []string{"show", "crds", next}}),
		args: []string{"apply", "--server-side", "--force-conflicts", "--field-manager=helm", "-f", "-"},
	})
	s.helm("", "upgrade", "strata", next, "--force-conflicts")
	s.expectUpgradedCRDs()

	// Without server-side apply the hook would fail, so the chart must leave it out and say so.
	s.helm("", "uninstall", "strata")
	s.helm("", "install", "strata", next, "--server-side=false")
	s.Expect(s.helm("", "upgrade", "strata", next)).To(ContainSubstring("helm show crds"))
}

// awaitCRDs waits until discovery, where kubectl looks, lists Strata's kinds. That trails the condition Established.
func (s *site) awaitCRDs() {
	s.t.Helper()
	s.Eventually(func() (served []string, _ error) {
		_, lists, err := s.Clientset.Discovery().ServerGroupsAndResources()
		for _, list := range lists {
			group, _, _ := strings.Cut(list.GroupVersion, "/")
			for i := range list.APIResources {
				served = append(served, list.APIResources[i].Name+"."+group)
			}
		}
		return served, err
	}).Should(ContainElements(crds))
}

func (s *site) expectUpgradedCRDs() {
	s.t.Helper()
	categories := s.kubectl(append([]string{"get", "crd", "--output", "jsonpath={.items[*].spec.names.categories[0]}"}, crds...)...)
	s.Expect(strings.Fields(categories)).To(SatisfyAll(HaveLen(len(crds)), HaveEach("upgraded")))
}

// expireLeases saves waiting for the leases of processes that ended without giving them up.
func (s *site) expireLeases() {
	s.kubectl("delete", "leases", "--all", "--namespace", home)
}

// nextChart returns a copy of the chart with a later version, whose CRDs all have the category "upgraded".
func (s *site) nextChart() string {
	s.t.Helper()
	dir := filepath.Join(s.t.TempDir(), "strata")
	s.must(os.CopyFS(dir, os.DirFS(inRepository(s.t, chartDir))))
	edit := func(pattern, old, replacement string) {
		paths, err := filepath.Glob(filepath.Join(dir, pattern))
		s.must(err)
		for _, path := range paths {
			s.must(os.WriteFile(path, []byte(strings.ReplaceAll(readFile(s.t, path), old, replacement)), 0o600))
		}
	}
	edit("Chart.yaml", "ersion: 0.", "ersion: 99.")
	edit("crds/*.yaml", "    categories:\n", "    categories:\n    - upgraded\n")
	edit("files/crds/*.yaml", "    categories:\n", "    categories:\n    - upgraded\n")
	return dir
}

// webAndWorker runs examples/web-and-worker. No autoscaler runs here, so the test scales as one does.
func (s *site) webAndWorker() {
	ctx := s.t.Context()
	chart, err := localcluster.LoadChart(os.DirFS(inRepository(s.t, "examples/web-and-worker/chart")))
	s.must(err)
	repository := localcluster.NewRepository(chart)
	defer repository.Close()
	manifest := strings.ReplaceAll(readFile(s.t, inRepository(s.t, "examples/web-and-worker/apps.yaml")), "https://charts.example.com", repository.URL)
	s.apply(manifest)

	deployments := s.Clientset.AppsV1().Deployments("shop")
	scaled := map[string]int32{"shop-web": 4, "shop-worker": 17}
	for name, replicas := range scaled {
		s.awaitApp(&appv1.App{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: name}}, appv1.ReasonDeployed)
		autoscaler, err := s.Clientset.AutoscalingV2().HorizontalPodAutoscalers("shop").Get(ctx, name, metav1.GetOptions{})
		s.must(err)
		s.Expect(autoscaler.Spec.MaxReplicas).To(BeNumerically(">=", replicas))
		s.Expect(autoscaler.Spec.ScaleTargetRef.Name).To(Equal(name))
		_, err = deployments.UpdateScale(ctx, name, &autoscalingv1.Scale{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: autoscalingv1.ScaleSpec{Replicas: replicas},
		}, metav1.UpdateOptions{FieldManager: "kube-controller-manager"})
		s.must(err)
	}

	s.apply(strings.ReplaceAll(manifest, "shop:1.0.0", "shop:1.1.0"))
	for name, replicas := range scaled {
		s.Eventually(func(g Gomega) {
			deployment, err := deployments.Get(ctx, name, metav1.GetOptions{})
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(deployment.Spec.Template.Spec.Containers[0].Image).To(HaveSuffix(":1.1.0"))
			g.Expect(deployment.Spec.Replicas).To(HaveValue(Equal(replicas)))
		}).Should(Succeed())
	}
}
