package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

// issuer makes a kubeconfig with all rights, and returns the object whose deletion revokes it.
type issuer func(s *Scenario, name string) ([]byte, client.Object)

func newCertificate(s *Scenario, name string) ([]byte, client.Object) {
	return newAdministrator(s, name)
}

func newToken(s *Scenario, name string) ([]byte, client.Object) {
	config, err := s.Management.ServiceAccountConfig(s.Context(), s.Namespace, name)
	s.Must(err)
	kubeconfig, err := localcluster.Kubeconfig(config)
	s.Must(err)
	s.Create(&rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: s.ID + "-" + name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: s.Namespace, Name: name}},
	})
	return kubeconfig, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: name}}
}

// awaitAccess waits out the API server's caches of tokens and rights.
func awaitAccess(s *Scenario, kubeconfig []byte, granted bool) {
	s.T.Helper()
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	s.Must(err)
	namespaces := kubernetes.NewForConfigOrDie(config).CoreV1().Namespaces()
	s.Eventually(func() bool {
		_, err := namespaces.Get(s.Context(), s.Namespace, metav1.GetOptions{})
		return err == nil
	}).Should(Equal(granted))
}

func TestAnOperationOutlivesItsCredentials(t *testing.T) {
	t.Parallel()
	for name, issue := range map[string]issuer{"token": newToken, "certificate": newCertificate} {
		t.Run(name, func(t *testing.T) {
			suite.Run(t, func(s *Scenario) { rotateInEachOperation(s, issue) }, Only(appv1.BackendHelm))
		})
	}
}

// The App is alone on its cluster, so no other App's inspection brings the new kubeconfig in.
func rotateInEachOperation(s *Scenario, issue issuer) {
	remote := s.NewTargetWithoutKubeconfig("remote", s.Management)
	kubeconfig, grant := issue(s, "first")
	awaitAccess(s, kubeconfig, true)
	secret := remote.KubeconfigSecret(kubeconfig)
	s.Create(secret)
	rotateDuring := func(operation string, start func()) {
		mark := remote.Mark()
		remote.Hold("shop-hook")
		start()
		remote.AwaitWorkload(mark, "shop", localcluster.Created)
		old, oldGrant := kubeconfig, grant
		kubeconfig, grant = issue(s, operation)
		awaitAccess(s, kubeconfig, true)
		s.Update(secret, func() { secret.Data["value"] = kubeconfig })
		s.Remove(oldGrant)
		awaitAccess(s, old, false)
		remote.Recover("shop-hook")
	}
	revisions := func() localcluster.Events { return remote.History().Records().Type(localcluster.Created) }

	rotateDuring("install", func() { s.Create(remote.App("shop", Core, addHookedChart(s, "pre-install,pre-upgrade,pre-delete"))) })
	remote.AwaitDeployed("shop")
	s.Expect(revisions()).To(HaveLen(1))

	rotateDuring("upgrade", func() { remote.Edit("shop", Version("1.1.0")) })
	remote.AwaitDeployed("shop")
	s.Expect(revisions()).To(HaveLen(2))

	rotateDuring("uninstall", func() { remote.Delete("shop") })
	remote.AwaitEvent("shop", "Uninstalled")
	s.Expect(remote.Story("shop")).NotTo(ContainElement(Or(HavePrefix("Warning"), ContainSubstring("WaitingForCluster"), ContainSubstring("failed"))))
}
