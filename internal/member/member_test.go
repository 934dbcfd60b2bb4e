package member

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/randfill"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// The scheduler reuses Facts, so a field that Read forgot would hold another App's value.
func TestReadSetsEveryField(t *testing.T) {
	var used Facts
	randfill.NewWithSeed(1).NilChance(0).Funcs(func(b *bool, _ randfill.Continue) { *b = true }).Fill(&used)
	used.Read(&appv1.AppStatus{})
	NewWithT(t).Expect(used).To(Equal(Facts{Kind: App}))
}
