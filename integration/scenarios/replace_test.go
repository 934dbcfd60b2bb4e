package scenarios

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/integration/localcluster"
)

func TestAMemberThatHeldItsLayerHoldsItUntilItIsGoneAndSettled(t *testing.T) {
	// kubectl looks once a second whether the old object has gone.
	const settle = 4 * time.Second
	suite.Run(t, func(s *Scenario) {
		s.StandardLayers()
		s.Hold("cni")
		s.Create(s.App("cni", Core), s.App("shop", Customer))
		s.AwaitWorkload(Start, "cni", localcluster.Created)
		s.CrashController(func() { s.Controller.SetFlags("--settle=" + settle.String()) })
		mark := s.Mark()

		cni := s.App("cni", Core)
		cni.SetGroupVersionKind(appv1.GroupVersion.WithKind("App"))
		manifest, err := yaml.Marshal(cni)
		s.Must(err)
		file := filepath.Join(s.T.TempDir(), "cni.yaml")
		s.Must(os.WriteFile(file, manifest, 0o600))
		s.Expect(s.Kubectl("replace", "--force", "-f", file)).To(HaveField("Code", 0))
		s.AwaitWorkload(mark, "cni", localcluster.Created)
		s.AwaitHeld(Start, "shop", "cni")

		letGo := keepDeployment(s, "cni")
		s.Delete("cni")
		s.Eventually(func() *metav1.Time { return reread(s, deploymentOf(s, "cni")).DeletionTimestamp }).ShouldNot(BeNil())
		s.AwaitHeld(Start, "shop", "cni", "being deleted")
		gone := time.Now()
		letGo()
		s.Expect(s.AwaitWorkload(Start, "shop", localcluster.Created).Time).To(BeTemporally(">=", gone.Add(settle)))
	}, OwnController())
}
