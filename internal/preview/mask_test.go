package preview

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"strata.dev/strata/pkg/values"
)

func TestSecretsAreMaskedWhereverAChartPutsThem(t *testing.T) {
	parse := func(text string) (parsed map[string]any) {
		NewWithT(t).Expect(yaml.Unmarshal([]byte(text), &parsed)).To(Succeed())
		return parsed
	}
	sources := []values.Source{
		values.FromInline([]byte(`{"plain": "in the open"}`)),
		{Kind: values.Secret, Data: map[string][]byte{"values": []byte(`{token: new-token, pin: 31415926, id: x, key: "line one\nline two", list: [{word: barracuda}]}`)}},
	}
	merged, err := values.Merge(sources)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	// No snapshot says where these came from.
	running := parse("{token: old-token, dropped: swordfish, plain: in the open}")
	hidden, err := secretsOf(sources, merged, running, nil)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())

	NewWithT(t).Expect(hidden.object(parse(`{
		args: [--token=new-token, old-token, bmV3LXRva2Vu, swordfish, barracuda, x, 31415926], file: "key: |\n  line one\n  line two",
		kept: [in the open, box, 8080]}`), nil, "after")).To(Equal(parse(`{
		args: ["--token=[redacted]", "[redacted]", "[redacted]", "[redacted]", "[redacted]", "[redacted]", "[redacted]"], file: "key: |\n  [redacted]\n  [redacted]",
		kept: [in the open, box, 8080]}`)))
}
