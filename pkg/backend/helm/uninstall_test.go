package helm_test

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/kube"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

const (
	finalizer   = "  finalizers: [example.com/hold]\n"
	noFinalizer = `{"metadata":{"finalizers":null}}`
)

func TestUninstallRemovesEveryRevisionsObjectsButTheKept(t *testing.T) {
	f := newFixture(t)
	kept := withConfigMap(web, "kept", "  annotations: {helm.sh/resource-policy: keep}")
	f.deploy(withConfigMap(withConfigMap(kept, "first", ""), "moved", ""), "")
	f.patch("moved", &corev1.ConfigMap{}, `{"metadata":{"annotations":{"meta.helm.sh/release-name":"other"}}}`)
	_, err := f.try(withHook(version(web, "2.0.0"), "check", "pre-upgrade", ""), "brokenHook: true")
	f.Expect(err).To(MatchError(ContainSubstring("Job web-check failed")))

	f.Expect(f.uninstall(f.ctx)).To(Succeed())
	f.Expect(f.story()).To(ContainElement("web Deleted"))
	f.Expect(f.hasConfigMap("first")).To(BeFalse(), "only the running revision has it")
	f.Expect(f.hasConfigMap("kept")).To(BeTrue())
	f.Expect(f.hasConfigMap("moved")).To(BeTrue())
	f.Expect(f.history()).To(BeEmpty())

	f.takeRequests()
	f.Expect(f.uninstall(f.ctx)).To(Succeed())
	f.Expect(f.takeWrites()).To(BeEmpty())
}

func TestAnUninstallThatTimesOutKeepsItsRecordsAndGoesOn(t *testing.T) {
	f := newFixture(t)
	f.deploy(withConfigMap(web, "stuck", finalizer).WithHook("before", "pre-delete").WithHook("after", "post-delete"), "")
	done, cancel := f.start("ConfigMap stuck still exists, with the finalizers [example.com/hold]", f.uninstall)
	cancel()
	f.Eventually(done).Should(Receive(MatchError(context.Canceled)))
	f.Expect(f.history()).To(ConsistOf("1 uninstalling"))
	f.release.App.Spec.Uninstall.Timeout = "100ms"
	f.Expect(f.uninstall(f.ctx)).To(MatchError(context.DeadlineExceeded))
	f.Expect(f.history()).To(ConsistOf("1 uninstalling"))
	f.Expect(f.story()).NotTo(ContainElement("web-after Created"))

	f.release.App.Spec.Uninstall.Timeout = ""
	f.patch("stuck", &corev1.ConfigMap{}, noFinalizer)
	f.Expect(f.uninstall(f.ctx)).To(Succeed())
	f.Expect(f.story()).To(Equal([]string{
		"web Created", "web Ready", "web-before Created", "web-before Ready", "web Deleted", "web-after Created", "web-after Ready",
	}))
	f.Expect(f.history()).To(BeEmpty())
}

func TestAFailedPreDeleteHookDeletesNothing(t *testing.T) {
	f := newFixture(t)
	f.deploy(withHook(web, "drain", "post-install,pre-delete", "helm.sh/hook-delete-policy: hook-succeeded"), "")
	cluster.Simulator.Crash(f.namespace, "web-drain")
	for range 2 {
		f.Expect(f.uninstall(f.ctx)).To(MatchError(ContainSubstring("Job web-drain failed")))
	}
	f.Expect(f.story()).NotTo(ContainElement("web Deleted"))
	cluster.Simulator.Recover(f.namespace, "web-drain")
	f.Expect(f.uninstall(f.ctx)).To(Succeed())
}

func TestUninstallWaitsForTheWorkloadsPods(t *testing.T) {
	f := newFixture(t)
	f.deploy(web, "")
	pods := map[string]*corev1.Pod{}
	for _, replicaSet := range []string{"web-5d4f", "web-other-5d4f"} {
		pods[replicaSet] = &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: f.namespace, Name: replicaSet + "-x", Labels: f.deployment().Spec.Template.Labels,
				OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: replicaSet, UID: "1", Controller: new(true)}},
			},
			Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "example.invalid/web"}}},
		}
		f.Expect(cluster.Client.Create(f.ctx, pods[replicaSet])).To(Succeed())
	}
	f.Eventually(func() ([]corev1.Pod, error) {
		list, err := cluster.Clientset.CoreV1().Pods(f.namespace).List(f.ctx, metav1.ListOptions{ResourceVersion: "0"})
		return list.Items, err
	}).Should(HaveLen(2))

	done, _ := f.start("Pod web-5d4f-x still exists", f.uninstall)
	f.Expect(cluster.Client.Delete(f.ctx, pods["web-5d4f"], client.GracePeriodSeconds(0))).To(Succeed())
	f.Eventually(done).Should(Receive(Succeed()))
}

func TestAppsInAReleaseAreNeverWaitedFor(t *testing.T) {
	f := newFixture(t)
	bundle := web.With("templates/child.yaml", "apiVersion: application.giantswarm.io/v1alpha1\nkind: App\nmetadata:\n  name: child\n"+
		finalizer+"spec: {catalog: c, name: child, namespace: child, version: 1.0.0}\n")
	f.Expect(f.deploy(bundle, "").Running.Objects).To(ContainElement(And(HaveField("IsApp()", true), HaveField("Namespace", f.namespace))))
	f.Expect(f.uninstall(f.ctx)).To(Succeed())
	child := &appv1.App{}
	f.Expect(f.exists("child", child)).To(BeTrue())
	f.Expect(child.DeletionTimestamp).NotTo(BeNil())
}

func TestUninstallCopesWithKindsAndVersionsThatAreGone(t *testing.T) {
	f := newFixture(t)
	budget := "kind: PodDisruptionBudget\nmetadata: {name: web}\n"
	f.deploy(web.With("templates/pdb.yaml", "apiVersion: policy/v1\n"+budget), "")
	stored := f.firstRecord()
	stored.Manifest = "apiVersion: policy/v1beta1\n" + budget + "---\napiVersion: gone.example.com/v1\nkind: Thing\nmetadata: {name: web}\n"
	f.Expect(f.storage().Update(stored)).To(Succeed())

	f.Expect(f.uninstall(f.ctx)).To(Succeed())
	f.Expect(cluster.Clientset.PolicyV1().PodDisruptionBudgets(f.namespace).List(f.ctx, metav1.ListOptions{})).To(HaveField("Items", BeEmpty()))
}

func TestAReleaseUninstalledWithItsHistoryKept(t *testing.T) {
	t.Parallel()
	setUp := func(t *testing.T) *fixture {
		t.Helper()
		f := newFixture(t)
		f.deploy(web, "")
		f.deploy(withConfigMap(version(web, "2.0.0"), "stuck", finalizer), "")
		uninstall := action.NewUninstall(f.stockHelm())
		uninstall.KeepHistory, uninstall.WaitStrategy = true, kube.HookOnlyStrategy
		f.Expect(errorOf(uninstall.Run("web"))).To(Succeed())
		f.Expect(f.observe()).To(And(
			HaveField("Installation", appv1.InstallationAbsent), HaveField("Running", BeNil()), HaveField("Owner", f.release.Owner())))
		return f
	}
	t.Run("is purged once its objects are gone", func(t *testing.T) {
		f := setUp(t)
		done, _ := f.start("ConfigMap stuck still exists", f.uninstall)
		f.patch("stuck", &corev1.ConfigMap{}, noFinalizer)
		f.Eventually(done).Should(Receive(Succeed()))
		f.Expect(f.history()).To(BeEmpty())
	})
	t.Run("is installed anew, and its past is not taken for running", func(t *testing.T) {
		f := setUp(t)
		f.fail(web, "broken: true")
		f.Expect(f.observe().Running).To(BeNil())
		f.deploy(web.WithHook("once", "post-install"), "")
		f.Expect(f.story()).To(ContainElement("web-once Ready"))
	})
}
