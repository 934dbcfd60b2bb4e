package dashboard

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/view/viewtest"
)

// promotedFleet has 30 Apps on 340 clusters. cilium 1.1.0 soaks on staging, one velero was left behind, and one loki fails.
func promotedFleet() *viewtest.World {
	w := newWorld()
	w.Policy("core").Strategy.Stages = &[]priorityv1.Stage{{Clusters: []string{"staging-*"}, Soak: "3h"}, {Clusters: []string{"prod-eu-*"}, Soak: "30m"}}
	var clusters []string
	for i := range 340 {
		cluster := fmt.Sprintf("%s-%03d", []string{"prod-eu", "prod-us", "staging"}[i/160], i)
		clusters = append(clusters, cluster)
		w.AddOn(cluster, cluster+"-cilium", "core").Spec.Wait = new(false)
		w.AddOn(cluster, cluster+"-loki", "defaults")
		w.AddOn(cluster, cluster+"-velero", "defaults")
		for j := range 27 {
			w.AddOn(cluster, fmt.Sprintf("%s-addon-%02d", cluster, j), "defaults")
		}
	}
	w.Ask("prod-us-200-velero", "0.9.0")
	w.RollOut()
	w.Ask("prod-eu-100-loki", "2.0.0")
	w.Settle()
	w.App("prod-eu-100-loki").Status.Delivery.Failure = "StatefulSet loki is not ready"
	for _, cluster := range clusters {
		w.Ask(cluster+"-cilium", "1.1.0")
	}
	w.RollOut()
	w.Pass(time.Minute)
	return w
}

func showsVersions(r *rig) {
	const focus = "document.activeElement.text"
	r.open("")
	r.see("h1").Should(Equal("340 clusters"))
	r.press("v")
	r.see("h1").Should(Equal("30 Apps on 340 clusters"))
	r.see(".app-row th").Should(HavePrefix("loki | cilium | velero | addon-00 | "))
	r.see(`[data-key^="loki "] tr:not(.app-row)`).Should(Equal(
		"1.0.0 → 2.0.0 ✕ Failed prod-eu-100 org upgrading to loki 2.0.0 failed and will be retried: StatefulSet loki is not ready | " +
			"1.0.0 ✓ Deployed prod-eu-000 and 338 more"))
	r.see(".outlier").Should(Equal("1.1.0 outlier ✓ Deployed staging-320 and 19 more | 0.9.0 outlier ✓ Deployed prod-us-200 org"))
	r.see(".stages li").Should(MatchRegexp(`^staging-\* 20/20 ▸ Soaking, \dh\d+m left \| prod-eu-\* 0/160 ○ Waiting \| the rest 0/160 ○ Waiting$`))
	r.see(`[data-key^="cilium "] tr:last-child`).Should(HavePrefix("1.0.0 → 1.1.0 ! Awaits stage prod-us-160 and 159 more waits for an earlier stage"))
	r.eval(`document.querySelectorAll("*").length < 1000`).Should(Equal("true"), "the page does not grow with the clusters")
	r.expectToFit("versions")
	r.App("prod-eu-100-loki").Status.Delivery.Failure = markup
	r.publish()
	r.see(`[data-key^="loki "]`).Should(ContainSubstring(markup))

	r.press("/", "us-200", kb.Enter)
	r.see(".outlier, #shown").Should(Equal(" | 0.9.0 outlier ✓ Deployed prod-us-200 org"))
	r.press("/", " velero", kb.Enter, "j", kb.Enter)
	r.see("h1, #running").Should(Equal("prod-us-200-velero | velero 0.9.0 revision rev-0.9.0"))
	r.run("history.back()")
	r.eval(focus).Should(Equal("prod-us-200"))

	r.open("#/versions")
	r.see("h1").Should(HavePrefix("30 Apps"))
	r.press(strings.Repeat("j", 4), kb.Enter)
	r.see("h1").Should(Equal("cilium on 340 clusters"))
	r.eval(`document.querySelectorAll("[data-row]").length`).Should(Equal("340"))
	r.expectToFit("versions-of-an-app")
	r.press("j")
	r.eval(focus).Should(Equal("staging-320"))
	r.press(kb.Escape)
	r.eval(focus).Should(Equal("cilium"))

	frame, err := json.Marshal(new(server).versionsPage(r.Model(), types.NamespacedName{}))
	r.Expect(len(frame), err).To(BeNumerically("<", 64<<10))
}

func TestVersionsAreBoundedAndAnyAppIsFoundByName(t *testing.T) {
	g, w := NewWithT(t), viewtest.New()
	for i := range maxApps + 2 {
		w.Add(fmt.Sprintf("app-%03d", i), "customer")
	}
	w.RollOut()
	pageOf := func(name string) page { return new(server).versionsPage(w.Model(), types.NamespacedName{Name: name}) }
	g.Expect(pageOf("").Versions).To(And(HaveField("Apps", HaveLen(maxApps)), HaveField("More", 2)))
	g.Expect(pageOf("app-201").Versions.Apps).To(HaveExactElements(HaveField("Release", "app-201")))
	g.Expect(pageOf("other").Absent).To(ContainSubstring("other"))
}
