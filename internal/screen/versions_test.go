package screen

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/view/viewtest"
)

// promoting has cni soak on the two dev clusters, dns at many versions, and shop fail on one cluster and await approval on another.
func promoting(prods int, failure string) *viewtest.World {
	w := viewtest.New()
	w.Policy("core").Strategy.Stages = &[]priorityv1.Stage{{Clusters: []string{"dev-*"}, Soak: "1h"}}
	clusters := []string{"dev-1", "dev-2"}
	for i := range prods {
		clusters = append(clusters, fmt.Sprintf("prod-%03d", i))
	}
	for i, cluster := range clusters {
		w.AddOn(cluster, cluster+"-cni", "core").Spec.Wait = new(false)
		w.AddOn(cluster, cluster+"-logs", "defaults").Spec.Name = "fluent-bit"
		w.AddOn(cluster, cluster+"-dns", "defaults")
		w.AddOn(cluster, cluster+"-shop", "customer")
		w.Ask(cluster+"-dns", fmt.Sprintf("1.%d.0", min(i, 9)))
	}
	w.RollOut()
	for _, cluster := range clusters {
		w.Ask(cluster+"-cni", "2.0.0")
	}
	w.RollOut()
	w.Ask("prod-000-shop", "1.1.0")
	w.App("prod-001-shop").Spec.AutoUpgrade, w.App("prod-001-shop").Status.DesiredRevision = new(false), "other-values"
	w.Ask("prod-002-shop", "9.x")
	w.Break("prod-002-shop", appv1.ReasonInvalid, "no version of shop matches 9.x")
	w.Settle()
	w.Fail("prod-000-shop", failure)
	w.Pass(12 * time.Minute)
	return w
}

func TestVersionsGolden(t *testing.T) {
	small, large := promoting(3, chartError), promoting(338, chartError)
	for name, lines := range map[string][]string{
		"versions-large":    terminal(large).Versions(large.Model().Versions("", "")),
		"versions-customer": Screen{Now: small.Now}.Versions(small.CustomerModel().Versions(viewtest.Namespace, "")),
		"versions-cni":      terminal(small).VersionsInDetail(small.Model().Versions(viewtest.Namespace, "cni")),
		"versions-shop":     terminal(small).VersionsInDetail(small.Model().Versions(viewtest.Namespace, "shop")),
	} {
		t.Run(name, func(t *testing.T) {
			g, path, text := NewWithT(t), filepath.Join("testdata", name+".txt"), strings.Join(lines, "\n")+"\n"
			if *update {
				g.Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
			}
			g.Expect(os.ReadFile(path)).To(BeEquivalentTo(text))
		})
	}
}

func TestVersionsPrintEscapesAsText(t *testing.T) {
	g, w := NewWithT(t), promoting(3, "\x1b[2J")
	w.App("dev-1-shop").Status.Version = "\x1b[1m"
	v := w.Model().Versions("", "shop")
	for _, lines := range [][]string{Screen{}.Versions(v), Screen{Columns: 40}.VersionsInDetail(v)} {
		g.Expect(strings.Join(lines, "\n")).To(And(ContainSubstring(`\x1b[2J`), Not(ContainSubstring("\x1b"))))
	}
}
