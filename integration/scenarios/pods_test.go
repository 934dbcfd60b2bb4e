package scenarios

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// addPod gives a DaemonSet or a Job of the target a Pod whose container waits, once that workload exists.
func addPod(s *Scenario, t *Target, name string, owner client.Object, reason, message string) {
	s.T.Helper()
	key := client.ObjectKey{Namespace: t.ReleaseNamespace, Name: name}
	s.Eventually(func() error { return t.Cluster.Client.Get(s.Context(), key, owner) }).Should(Succeed())
	kind, err := t.Cluster.Client.GroupVersionKindFor(owner)
	s.Must(err)
	var template corev1.PodTemplateSpec
	switch o := owner.(type) {
	case *appsv1.DaemonSet:
		template = o.Spec.Template
	case *batchv1.Job:
		template = o.Spec.Template
	}
	pod := &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: key.Namespace, Name: name + "-x", Labels: template.Labels, OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, kind)},
	}}
	s.Must(t.Cluster.Client.Create(s.Context(), pod))
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: "main", Image: "nothing:1", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}},
	}}
	s.Must(t.Cluster.Client.Status().Update(s.Context(), pod))
}

var asDaemonSet = Values("kind: DaemonSet")

func TestAWaitNamesItsPodAndHidesItsSecrets(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		const cause = "Pod cni-x of DaemonSet cni cannot start container main (CreateContainerConfigError): " + `\x1b[31m [redacted] …`
		secret := s.Secret("password", "password: hunter2hunter2")
		s.StandardLayers()
		s.Hold("cni")
		s.Create(secret, s.App("cni", Core, asDaemonSet, UserConfig(secret)), s.App("shop", Customer))
		addPod(s, s.Target, "cni", &appsv1.DaemonSet{}, "CreateContainerConfigError", "\x1b[31m\nhunter2hunter2 "+strings.Repeat("… ", 5000))

		status := s.AwaitReason("cni", appv1.ReasonDeploying, cause).Status
		s.Expect(len(status.Ready().Message)).To(BeNumerically("<", 1000))
		s.AwaitEvent("cni", "CreateContainerConfigError", cause)
		expectWhy(s, s.AppName("shop"), cause, "kubectl describe pod cni-x -n "+s.ReleaseNamespace+" --kubeconfig KUBECONFIG")
		expectOutput(s, []string{"wait", s.ClusterName, "--timeout=0"}, 1, "is not up: "+s.AppName("cni")+": "+cause)
		s.Expect(s.Strata("why", s.AppName("cni")).Stdout).NotTo(ContainSubstring("Nothing has failed"))

		s.Recover("cni")
		s.AwaitDeployed("cni", "shop")
		s.Expect(s.Get("cni").Status.Delivery.Diagnosis).To(BeZero())
	})
}

func TestAHookNamesItsPodUntilTheRevisionChanges(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(localcluster.WorkloadChart("hooked", "1.0.0").WithHook("migrate", "pre-install"))
		s.Hold("db-migrate")
		s.Create(s.App("db", Core, Chart("hooked")))
		addPod(s, s.Target, "db-migrate", &batchv1.Job{}, "ErrImagePull", "not found")
		s.AwaitReason("db", appv1.ReasonDeploying, "Pod db-migrate-x of Job db-migrate is in ImagePullBackOff: cannot pull the image nothing:1: not found")

		s.Edit("db", Values("fail: a typo"))
		if s.Backend == appv1.BackendFlux {
			s.AwaitReason("db", appv1.ReasonDeploying, "a hook of the last revision has not ended: Pod db-migrate-x")
			return
		}
		s.AwaitReason("db", appv1.ReasonFailed, "a typo")
		s.Expect(s.Get("db").Status.Delivery.Diagnosis).To(BeZero())
	})
}

func TestAFailedHookIsReadBeforeItIsDeleted(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(localcluster.WorkloadChart("hooked", "1.0.0").WithHook("migrate", "pre-install\n    helm.sh/hook-delete-policy: hook-failed"))
		s.Hold("db-migrate")
		s.Create(s.App("db", Core, Chart("hooked")))
		addPod(s, s.Target, "db-migrate", &batchv1.Job{}, "ErrImagePull", "not found")
		s.Crash("db-migrate")
		s.AwaitReason("db", appv1.ReasonFailed, "Job db-migrate failed", "; Pod db-migrate-x of Job db-migrate is in ImagePullBackOff")
	}, Only(appv1.BackendHelm))
}

func TestAHookThatHasSucceededHidesNoWorkload(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Repository.Add(localcluster.WorkloadChart("hooked", "1.0.0").WithHook("migrate", "pre-install"))
		s.Hold("db")
		s.Create(s.App("db", Core, Chart("hooked"), asDaemonSet))
		addPod(s, s.Target, "db", &appsv1.DaemonSet{}, "ErrImagePull", "not found")
		s.AwaitReason("db", appv1.ReasonDeploying, "Pod db-x of DaemonSet db is in ImagePullBackOff")
	})
}

func TestAFailureIsNotBlamedOnTheLastRevisionsPods(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		far, relay := s.NewRelayedTarget("far")
		far.Hold("cni")
		s.Create(far.App("cni", Core, asDaemonSet))
		addPod(s, far, "cni", &appsv1.DaemonSet{}, "ErrImagePull", "not found")
		far.AwaitReason("cni", appv1.ReasonDeploying, "ImagePullBackOff")

		far.Edit("cni", Values("fail: a typo"))
		far.AwaitReason("cni", appv1.ReasonFailed, "a typo")
		reads := len(relay.Reads())
		s.Consistently(func() string { return new(far.Get("cni").Status).Ready().Message }).WithTimeout(4 * Settle).ShouldNot(ContainSubstring("Pod"))
		s.Expect(relay.Reads()[reads:]).NotTo(ContainElement(ContainSubstring("/pods")))
	}, Only(appv1.BackendHelm))
}

func TestPodsAreReadOnlyForWhatIsNotReady(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		far, relay := s.NewRelayedTarget("far")
		chart := localcluster.WorkloadChart("pair", "1.0.0")
		s.Repository.Add(chart.With("templates/cache.yaml", strings.ReplaceAll(chart.Files["templates/workload.yaml"], "{{ .Release.Name }}", "cache")))
		s.Create(far.App("cni", Core, asDaemonSet), far.App("dns", Core, Chart("pair"), asDaemonSet))
		far.AwaitUp()
		s.Expect(relay.Reads()).NotTo(ContainElement(Or(ContainSubstring("/pods"), ContainSubstring("/events"))))

		addPod(s, far, "dns", &appsv1.DaemonSet{}, "ErrImagePull", "not found")
		far.Crash("dns")
		far.AwaitHealth("dns", appv1.ReasonUnhealthy, "DaemonSet dns has 0 of 1 Pods available; Pod dns-x of DaemonSet dns is in ImagePullBackOff")
		s.Expect(relay.Reads()).To(And(ContainElement(MatchRegexp(`/pods\?.*dns`)), Not(ContainElement(MatchRegexp(`/pods\?.*(cni|cache)`)))))
	}, Only(appv1.BackendHelm))
}

func TestWithoutTheRightToReadPodsStrataSaysSoAndCarriesOn(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		tenant := s.Tenant()
		meta := metav1.ObjectMeta{Namespace: tenant, Name: "no-pods"}
		s.Create(
			&rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{{APIGroups: []string{"", "apps"}, Resources: []string{"secrets", "daemonsets"}, Verbs: []string{"*"}}}},
			&rbacv1.RoleBinding{
				ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: meta.Name},
				Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: tenant, Name: "default"}},
			})
		own, app := inNamespace(s, tenant), localApp(s, tenant, "shop", Core, asDaemonSet)
		own.Hold("shop")
		s.Create(app)
		addPod(s, own, "shop", &appsv1.DaemonSet{}, "ErrImagePull", "not for the tenant's eyes")
		s.AwaitApp(app, HaveReason(appv1.ReasonDeploying, "Strata may not look into the Pods of DaemonSet shop", `cannot list resource "pods"`))

		own.Recover("shop")
		s.AwaitApp(app, HaveReason(appv1.ReasonDeployed))
	})
}

func TestAClusterIsNotUpWhileStrataIsDown(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("shop", Customer))
		mustRun(s, "wait", s.ClusterName)
		s.Must(s.Controller.Stop())
		expectOutput(s, []string{"wait", s.ClusterName, "--timeout=0"}, 1, "! Unobserved", "not running: nobody holds the Lease")

		s.Must(s.Controller.Start(s.Context()))
		mustRun(s, "wait", s.ClusterName)
	}, Only(appv1.BackendHelm), OwnController("--leader-elect=true"))
}
