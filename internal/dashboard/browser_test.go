package dashboard

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/dashboard/browsertest"
	"strata.dev/strata/internal/view/viewtest"
)

const markup = `<img src=x onerror="document.title='ran'">`

// TestInABrowser runs its cases one after the other, to share the browser.
func TestInABrowser(t *testing.T) {
	page := browsertest.Open(t)
	for _, tc := range []struct {
		name    string
		world   func() *viewtest.World
		forward bool
		check   func(*rig)
	}{
		{"the view is in the address", troubledFleet, false, keepsTheView},
		{"a cause is true of its clusters and is followed", troubledFleet, false, followsACause},
		{"a timeline names the slowest and keeps its length", slowUpgrade, false, timesARollout},
		{"an App has its revisions, health and drift", heldUpgrade, false, showsARelease},
		{"a refusal says what to mend", heldUpgrade, true, explainsRefusals},
		{"an outage freezes the page", heldUpgrade, false, freezesInAnOutage},
		{"versions of a large fleet", promotedFleet, false, showsVersions},
	} {
		t.Run(tc.name, func(t *testing.T) { tc.check(newRig(t, page, tc.world(), tc.forward)) })
	}
}

// troubledFleet has 60 clusters. Three await three upgrades, and three lack three versions.
func troubledFleet() *viewtest.World {
	w := newWorld()
	for i := range 60 {
		cluster := fmt.Sprintf("prod-eu-%02d", i)
		w.AddOn(cluster, cluster+"-cni", "core")
		w.AddOn(cluster, cluster+"-dns", "defaults")
		w.AddOn(cluster, cluster+"-shop", "customer").Spec.AutoUpgrade = new(false)
	}
	w.RollOut()
	for i := range 3 {
		w.Ask(fmt.Sprintf("prod-eu-%02d-shop", i), fmt.Sprintf("2.%d.0", i))
		lack(w, fmt.Sprintf("prod-eu-%02d-cni", 10+i), fmt.Sprintf("3.%d.0", i))
	}
	w.Settle()
	return w
}

func lack(w *viewtest.World, name, version string) {
	w.Ask(name, version)
	w.Break(name, appv1.ReasonInvalid, "Catalog default/core: version "+version+" is not found (the newest is 1.0.0)")
}

const clusterNames = ".grid tbody a"

func keepsTheView(r *rig) {
	r.open("")
	r.see("h1").Should(Equal("60 clusters"))
	r.expectToFit("fleet")
	r.click(`[data-value="Up"]`)
	r.press("/", "eu", kb.Tab, " ", strings.Repeat("j", 45))
	const where = `[location.hash, search.value, document.getElementById("stuck-first").checked, shown.innerText, document.activeElement.text, scrollY > 0 && scrollY]`
	left := r.run(where)
	r.Expect(left).To(MatchRegexp(`^#/\?state=Up&q=eu&sort=name,eu,false,57 of 60 shown,prod-eu-47,\d+$`))

	r.must(r.page.Reload())
	r.eval(where).Should(Equal(left), "after a reload")
	for way, goBack := range map[string]func(){"Back": func() { r.run("history.back()") }, "Escape": func() { r.press(kb.Escape) }} {
		r.press(kb.Enter)
		r.see("h1").Should(Equal("prod-eu-47"))
		goBack()
		r.eval(where).Should(Equal(left), "after %s", way)
	}

	r.open("#/?q=eu-1&state=Stuck")
	r.see(clusterNames).Should(Equal("prod-eu-10 | prod-eu-11 | prod-eu-12"))
}

func followsACause(r *rig) {
	r.open("")
	r.see(".faults .gist").Should(Equal("*-cni Catalog default/core: version * is not found (the newest is 1.0.0) | " +
		"*-shop version 1.0.0 is deployed; a change (shop 1.0.0 -> *) awaits approval"))
	r.click(".faults button")
	r.see(clusterNames).Should(Equal("prod-eu-10 | prod-eu-11 | prod-eu-12"))
	r.expectToFit("cause")
	mend := func(clusters ...string) {
		for _, cluster := range clusters {
			r.Ask(cluster+"-cni", "1.0.0")
		}
		r.Settle()
		r.publish()
	}
	const chosen = `.faults [aria-pressed="true"] > b, #chosen`

	mend("prod-eu-10")
	r.see(clusterNames).Should(Equal("prod-eu-11 | prod-eu-12"))
	r.see(chosen).Should(HavePrefix("2 clusters | Cause: *-cni Catalog"))

	mend("prod-eu-11", "prod-eu-12")
	r.see("#chosen, .empty").Should(Equal("Cause: ended ✕ | No cluster has this cause now."))

	lack(r.World, "prod-eu-20-cni", "4.0.0")
	r.Settle()
	r.publish()
	r.see(clusterNames).Should(Equal("prod-eu-20"))
	r.see(chosen).Should(HavePrefix("1 cluster | Cause: prod-eu-20-cni Catalog default/core: version 4.0.0"))

	r.click("#chosen")
	r.see(clusterNames).Should(ContainSubstring("prod-eu-59"))
}

// slowUpgrade takes 76 s: 2 to settle, 30 for cni, during which dns starts and ends last, a delay of 35, and 8 for shop.
func slowUpgrade() *viewtest.World {
	w := newWorld()
	w.Add("cni", "core")
	w.Add("dns", "core")
	w.Add("shop", "customer")
	for i := range 8 {
		w.Add(fmt.Sprint("a-customers-app-with-a-rather-long-name-", i), "customer")
	}
	w.RollOut()
	w.Pass(10 * time.Minute)
	w.Policy("core").StabilisationDelay, w.Policy("core").Wait = "35s", new(false)
	w.Ask("cni", "2.0.0")
	w.Ask("shop", "2.0.0")
	w.Settle()
	w.Pass(24 * time.Second)
	w.Ask("dns", "2.0.0")
	w.Settle()
	w.Pass(4 * time.Second)
	w.Deliver("cni")
	w.Pass(time.Second)
	w.Deliver("dns")
	w.Pass(35 * time.Second)
	w.Pass(8 * time.Second)
	w.Deliver("shop")
	return w
}

func timesARollout(r *rig) {
	const times = "caption h2, #costliest, .slowest th, tr:has(.track) td.number"
	const recorded = "Latest rollout took 1m16s | Costliest App: cni, 30s | cni slowest |  | 30s | ≥ 2.0s | 5.0s | 35s | ≥ 42s | 8.0s"
	r.open("#/cluster/org/prod")
	r.see(times).Should(Equal(recorded))
	r.expectToFit("cluster")
	r.click(".fold")
	r.must(r.page.Reload())
	r.see(".fold").Should(Equal("Show fewer"))

	r.Pass(time.Minute)
	r.App("shop").Spec.AutoUpgrade = new(false)
	r.Ask("shop", "3.0.0")
	r.Settle()
	r.publish()
	r.see(`[data-key="org/shop"] .version`).Should(Equal("2.0.0 → 3.0.0"))
	r.Expect(r.run(texts(times))).To(Equal(recorded), "after an edit")

	r.Layers[viewtest.Key("prod")].Status.LastRollout.Start = metav1.MicroTime{}
	r.publish()
	r.see("caption h2").Should(Equal("Latest rollout took at least 1m14s"), "without the controller's record")
}

// heldUpgrade has shop wait for cni, which is under way.
func heldUpgrade() *viewtest.World {
	w := newWorld()
	w.Policy("customer").Drift = appv1.DriftWarn
	w.Add("cni", "core")
	w.Add("shop", "customer")
	w.RollOut()
	w.Ask("cni", "2.0.0")
	w.Ask("shop", "2.0.0")
	w.Settle()
	return w
}

func showsARelease(r *rig) {
	r.App("shop").Status.Resolution.ValuesDifferFrom = "rev-1.0.0"
	r.SetHealth("shop", appv1.ReasonUnhealthy, "Deployment shop has 0 of 1 Pods")
	meta.SetStatusCondition(&r.App("shop").Status.Conditions,
		metav1.Condition{Type: appv1.ConditionDrifted, Status: metav1.ConditionTrue, Reason: appv1.ReasonDrifted, Message: "ConfigMap shop differs in " + markup})
	r.publish()
	r.open("#/app/org/shop")
	r.see("dd").Should(Equal("shop 1.0.0 revision rev-1.0.0 | shop 2.0.0, with new values revision rev-2.0.0 | " +
		"✕ Unhealthy Deployment shop has 0 of 1 Pods | ! Drifted ConfigMap shop differs in " + markup))
	r.see(".chain .name").Should(Equal("shop | Layer core | cni"))
	r.expectToFit("app")

	lack(r.World, "shop", "9.9.9")
	r.Ask("cni", "v1.0.0")
	r.publish()
	r.see("#running, #pending").Should(Equal("shop 1.0.0 revision rev-1.0.0 | shop 9.9.9, as asked for; not resolved"))
	r.Ask("shop", "v1.0.0")
	r.publish()
	r.see("#pending").Should(Equal("shop 1.0.0, with new values revision rev-v1.0.0"))

	r.open("#/app/org/cni")
	r.see("#running, #deploying").Should(Equal("1.0.0 revision rev-1.0.0 | cni 2.0.0 revision rev-2.0.0"))
}

func explainsRefusals(r *rig) {
	answer := func(title, field, text string) {
		r.see("h1").WithOffset(1).Should(Equal(title))
		r.Expect(r.run("document.activeElement.name")).To(Equal(field))
		r.Expect(r.run(texts("main"))).NotTo(ContainSubstring("list Apps:"), "the API server's words are folded away")
		r.run("document.activeElement.select()")
		r.press(text, kb.Enter)
	}
	r.open("#/versions")
	answer("Sign in", "token", "expired")
	r.see("main").Should(ContainSubstring("The token is wrong, or has expired"))
	answer("Token not accepted", "token", tenant)
	r.see("main").Should(ContainSubstring("You are signed in"))
	r.expectToFit("sign-in")
	answer("Choose a namespace", "namespace", "Org")
	r.see("main").Should(ContainSubstring(`"Org" is not the name of a namespace`))
	answer("Choose a namespace", "namespace", "other")
	answer("No access", "namespace", viewtest.Namespace)
	r.see("h1").Should(Equal("2 Apps on 1 cluster in org"))
	r.expectToFit("tenant")
}

func freezesInAnOutage(r *rig) {
	const cluster, clocks = "#/cluster/org/prod", ".heading .muted, td.number"
	r.hung.Store(true)
	r.open(cluster)
	r.advance(20 * time.Second)
	r.see("#outage, main").Should(Equal("Not connected, retrying: the dashboard's server does not answer. | "))
	r.hung.Store(false)
	r.server.CloseClientConnections()
	r.see("#link").Should(Equal("Live"))

	r.hung.Store(true)
	r.server.CloseClientConnections()
	r.see("#outage").Should(HavePrefix("Not connected, retrying: the dashboard's server"))
	frozen := r.run(texts(clocks))
	r.Expect(frozen).To(MatchRegexp(`^for \d+m\d\ds`))
	r.advance(time.Hour)
	r.see("#outage").Should(MatchRegexp(`this is how things were 1h0\dm ago`))
	r.Expect(r.run(texts(clocks))).To(Equal(frozen))
	r.expectToFit("outage")
	r.hung.Store(false)
	r.open(cluster)
	r.see("#link").Should(Equal("Live"))

	r.api.down.Store(true)
	r.upstream.CloseClientConnections()
	r.see("#outage").Should(ContainSubstring("Out of date"))
	frozen = r.run(texts(clocks))
	r.see("#outage").ShouldNot(MatchRegexp(`were [01]s ago`))
	r.open(cluster)
	r.see("#outage").Should(ContainSubstring("Out of date"))
	r.Expect(r.run(texts(clocks))).To(Equal(frozen), "a new connection brings no new data while the API server is down")
}
