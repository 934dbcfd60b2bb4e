package cli

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"strata.dev/strata/internal/view"
)

func TestVersionsFindsItsSubject(t *testing.T) {
	g, namespace := NewWithT(t), pausedCluster(t, "lone")

	g.Expect(executeLive(t, "", "versions", "-n", namespace)).To(And(succeedsWith("1 App on 1 cluster"), succeedsWith("the App is paused")))
	g.Expect(executeLive(t, "", "versions", "-n", "empty")).To(succeedsWith("No Apps in the namespace empty"))
	g.Expect(executeLive(t, "", "versions", namespace+"/shop")).To(succeedsWith("lone     lone-shop"))
	g.Expect(executeLive(t, "", "versions", "lone-shop")).To(failsWith(exitProblem, "in the namespace default; try -A"))
	g.Expect(executeLive(t, "", "versions", "shpo", "-n", namespace)).To(failsWith(exitProblem, "did you mean shop?"))
	g.Expect(executeLive(t, "", "versions", "helmrelease/shop", "-A")).To(failsWith(exitProblem, "is named helmrelease/shop in any namespace"))
	g.Expect(executeLive(t, "", "versions", "")).To(failsWith(exitUsage, "the name is empty"))

	var versions view.Versions
	g.Expect(json.Unmarshal([]byte(executeLive(t, "", "versions", "lone-shop", "-A", "-o", "json").Out), &versions)).To(Succeed())
	g.Expect(versions.Clusters).To(ContainElement(namespace + "/lone"))
	g.Expect(versions.Apps).To(ConsistOf(HaveField("Release", "shop")))
}
