package scenarios

import (
	"regexp"
	"testing"

	"github.com/chromedp/chromedp/kb"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
	"strata.dev/strata/internal/dashboard/browsertest"
)

// openDashboard serves a dashboard with the administrator's kubeconfig, and opens it in a browser.
func openDashboard(s *Scenario, flags ...string) (*browsertest.Page, runningStrata) {
	s.T.Helper()
	page := browsertest.Open(s.T)
	server := startStrata(s, s.Management.Config, append([]string{"dashboard", "--listen=127.0.0.1:0"}, flags...)...)
	s.Eventually(server.output).Should(gbytes.Say(`http://\S+\n`))
	s.Must(page.Go(string(regexp.MustCompile(`http://\S+`).Find(server.output.Contents()))))
	return page, server
}

func TestDashboardFollowsARolloutByKeyboard(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		const markup = `<img src=x onerror="document.title='ran'"><b id=bold>no</b>`
		page, server := openDashboard(s)
		eval := func(expression string) AsyncAssertion { return s.Eventually(page.Eval).WithArguments(expression) }
		expectMarkupAsText := func() {
			s.T.Helper()
			s.Eventually(page.Text).Should(ContainSubstring(markup))
			s.Expect(page.Eval(`document.querySelector("main img, #bold")`)).To(Equal("null"))
		}
		s.Eventually(page.Text).Should(ContainSubstring("Stuck first"))

		s.StandardLayers(Delay("1s"))
		stuck := s.NewTarget("z", s.Management)
		s.Create(s.App("blog", Customer), stuck.App("cni", Core, Values("fail: |-\n  "+markup)), stuck.App("shop", Customer))
		s.AwaitUp()
		// So cni begins first and ends last, which makes it the slowest.
		stuck.AwaitReason("cni", appv1.ReasonFailed)
		s.Create(stuck.App("dns", Core))
		stuck.AwaitDeployed("dns")

		s.Must(page.Press("/"))
		s.Must(page.Paste(s.Namespace + "/"))
		const rows = `[...document.querySelectorAll("tbody tr")].map(row => row.cells[0].firstChild.text + " " + row.cells[1].firstChild.lastChild.data)`
		eval(rows).Should(Equal(stuck.ClusterName + " Stuck," + s.ClusterName + " Up"))
		expectMarkupAsText()
		s.Must(page.Press(kb.Tab, " "))
		eval(rows).Should(Equal(s.ClusterName+" Up,"+stuck.ClusterName+" Stuck"), "by name")

		s.Must(page.Press("j", kb.ArrowDown, kb.Enter))
		s.Eventually(page.Text).Should(ContainSubstring("Rollout in progress"))
		expectMarkupAsText()

		s.Must(page.Press("j", "j", "j", kb.Enter))
		eval(`[...document.querySelectorAll(".chain .name")].map(name => name.textContent)`).Should(
			Equal(stuck.AppName("shop") + ",Layer " + s.LayerName(Core) + "," + stuck.AppName("cni")))
		expectMarkupAsText()
		s.Expect(page.Text()).To(ContainSubstring("strata override " + stuck.AppName("shop")))

		s.Must(page.Press(kb.Escape))
		s.Eventually(page.Text).Should(ContainSubstring("Rollout in progress"))
		eval(`document.activeElement.text`).Should(Equal(stuck.AppName("shop")), "the row that was left")
		s.Must(page.Press("k", "k"))
		stuck.Edit("cni", Values(""))
		s.Eventually(page.Text).Should(And(ContainSubstring("Latest rollout took"), ContainSubstring("3 of 3 Apps"), ContainSubstring("stabilisation delay")))
		s.Expect(page.Eval(`document.querySelector(".slowest a").text`)).To(Equal(stuck.AppName("cni")))
		s.Expect(page.Eval(`document.activeElement.text`)).To(Equal(stuck.AppName("cni")), "updates keep the focus")
		s.Eventually(stuck.Layers).Should(HaveField("Status.LastRollout.End", Not(BeZero())), "the controller keeps the rollout's times")

		for scheme, background := range map[string]string{"light": "rgb(245, 246, 248)", "dark": "rgb(14, 17, 22)"} {
			s.Must(page.PreferScheme(scheme))
			eval(`getComputedStyle(document.body).backgroundColor`).Should(Equal(background))
		}
		s.Expect(page.Errors()).To(BeEmpty())
		_, err := page.Eval(`document.body.innerHTML = "<b></b>"`)
		s.Expect(err).To(MatchError(ContainSubstring("TrustedHTML")), "the browser enforces the content policy")

		s.Must(server.Stop())
		s.Eventually(page.Text).Should(ContainSubstring("Out of date"))
	}, Only(appv1.BackendHelm))
}

func TestDashboardShowsEachViewerOnlyWhatTheirTokenMayRead(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		s.Create(s.App("shop", Customer))
		foreign := s.App("foreign", Customer, Label(appv1.ClusterLabel, "someone-elses"))
		foreign.Namespace = s.Tenant()
		s.Create(foreign)
		s.AwaitUp()
		customer := newViewer(s, "customer")
		letView(s, "customer", customer)

		page, _ := openDashboard(s, "--forward-token")
		signIn := func(token string) {
			s.T.Helper()
			for field, text := range map[string]string{"token": token, "namespace": s.Namespace} {
				_, err := page.Eval(`document.forms["sign-in"].` + field + `.select()`)
				s.Must(err)
				_, err = page.Eval(`document.forms["sign-in"].` + field + `.focus()`)
				s.Must(err)
				s.Must(page.Paste(text))
			}
			s.Must(page.Press(kb.Enter))
		}
		expectNothing := func(because string) {
			s.T.Helper()
			s.Eventually(page.Text).Should(ContainSubstring(because))
			s.Expect(page.Eval(`document.querySelector("table, .chain, .title")`)).To(Equal("null"))
		}
		expectNothing("Sign in")
		signIn("not-a-token")
		expectNothing("The token is wrong, or has expired")
		signIn(newViewer(s, "nobody").BearerToken)
		expectNothing("You may not list and watch the Apps of the namespace " + s.Namespace)

		signIn(customer.BearerToken)
		s.Eventually(page.Text).Should(ContainSubstring("1 cluster in " + s.Namespace))
		s.Expect(page.Text()).To(And(ContainSubstring("you may read only"), Not(ContainSubstring("someone-elses"))))
		_, err := page.Eval(`location.hash = "#/app/` + foreign.Namespace + "/" + foreign.Name + `"`)
		s.Must(err)
		expectNothing("the namespace " + foreign.Namespace)

		_, err = page.Eval(`document.getElementById("sign-out").click()`)
		s.Must(err)
		expectNothing("Sign in")
		s.Expect(page.Errors()).To(BeEmpty())
	}, Only(appv1.BackendHelm))
}
