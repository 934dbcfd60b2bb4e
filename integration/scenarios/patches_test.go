package scenarios

import (
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
)

func patched(patches ...appv1.Patch) AppOption {
	return func(a *appv1.App) { a.Spec.Patches = patches }
}

func TestPatchesArePartOfTheRevision(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		merge := appv1.Patch{Patch: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {minReadySeconds: 7}}"}
		image := appv1.Patch{
			Target: appv1.PatchTarget{Kind: "Deployment"},
			Patch:  `[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "example.invalid/mirror:1"}]`,
		}
		s.Create(s.App("web", Core, patched(merge, image)))
		s.AwaitDeployed("web")
		s.Expect(reread(s, deploymentOf(s, "web")).Spec.MinReadySeconds).To(BeEquivalentTo(7))
		s.Expect(imageOf(s, s.Target, "web")).To(Equal("example.invalid/mirror:1"))
		mark := s.Mark()

		// Only Helm's storage then says what was patched.
		restoreFromBackup(s)
		s.Edit("web", patched(appv1.Patch{Patch: "kind: Deployment # the same\napiVersion: apps/v1\nmetadata: {name: web}\nspec:\n  minReadySeconds: 7\n"}, image))
		s.AwaitDeployed("web")
		s.ExpectHeld(mark)

		image.Target.Kind = "DaemonSet"
		s.Edit("web", Version("2.0.0"), patched(merge, image))
		s.AwaitReason("web", appv1.ReasonFailed, `spec.patches[1]: the target {"kind":"DaemonSet"} matches nothing`)
		s.ExpectUntouched(mark)

		s.Edit("web", Version("1.0.0"), patched())
		s.AwaitDeployed("web")
		s.Expect(imageOf(s, s.Target, "web")).To(Equal("example.invalid/workload:1.0.0"))
	}, OwnController())
}
