package revision_test

import (
	"math"
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/revision"
)

// Users have these hashes stored. If this test fails, the change would upgrade every release of every fleet:
// mend the code, never the hashes. Each is the start of sha256sum over one line of JSON, such as
//
//	["podinfo","1.2.3","web","shop",{}]
func TestHashesNeverChange(t *testing.T) {
	content := func(version string, values map[string]any) revision.Content {
		return revision.Content{Chart: "podinfo", Version: version, ReleaseName: "web", ReleaseNamespace: "shop", Values: values}
	}
	for want, spellings := range map[appv1.Revision][]revision.Content{
		"111018404c75f38a1fec": {content("1.2.3", nil), content("v1.2.3", map[string]any{})},
		"0e7e089a2870eeb391a5": {content("v1.2.3-rc.1+b7", nil)},
		"44f170efee6e77d1ebc9": {content("1.2", map[string]any{"n": 3}), content("1.2.0", map[string]any{"n": 3.0})},
		"4e87e9714af2511b1680": {{Chart: "podinfo", Version: "1.2.3", ReleaseName: "web", ReleaseNamespace: "shop", Patches: "abc"}},
		"40689e5ccace521630b8": {content("1.2.3", map[string]any{
			"text": "<é&\n",
			"list": []any{true, "1", map[string]any{}},
			"a":    map[string]any{"none": nil, "million": 1e6, "half": 0.5, "big": 1e21},
		})},
	} {
		for _, c := range spellings {
			NewWithT(t).Expect(revision.Of(c)).To(Equal(want), "%+v", c)
		}
	}
}

func TestValuesThatJSONCannotHoldAreAnError(t *testing.T) {
	NewWithT(t).Expect(revision.Of(revision.Content{Values: map[string]any{"x": math.NaN()}})).Error().To(MatchError(ContainSubstring("NaN")))
}
