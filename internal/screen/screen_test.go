package screen

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/view"
	"strata.dev/strata/internal/view/viewtest"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const chartError = "execution error at (cni/templates/agent.yaml:12:4): ipam.mode must be one of cluster-pool, eni and kubernetes"

func bootstrapping() *viewtest.World {
	w := viewtest.New()
	for layer, names := range map[string]string{"core": "cni dns crds", "defaults": "metrics logs", "customer": "shop"} {
		for name := range strings.FieldsSeq(names) {
			w.Add(name, layer)
		}
	}
	w.Policy("core").StabilisationDelay, w.Policy("core").MaxWait = "30s", "30m"
	w.Settle()
	w.Deliver("crds")
	return w
}

func deployed() *viewtest.World {
	w := bootstrapping()
	w.Policy("core").StabilisationDelay, w.Policy("core").Expect.Apps = "", []string{"cni"}
	w.RollOut()
	return w
}

func stuck(message string) *viewtest.World {
	w := bootstrapping()
	w.Fail("cni", message)
	w.Pass(4 * time.Minute)
	return w
}

// degraded has an upgrade that fails because core has fallen ill.
func degraded(message string) *viewtest.World {
	w := deployed()
	w.Ask("shop", "2.0.0")
	w.Settle()
	w.SetHealth("cni", appv1.ReasonUnhealthy, message)
	w.Fail("shop", "Deployment shop is not ready: Available: 0/1")
	w.Pass(time.Minute)
	return w
}

// fleet has one common fault, one rare one, and some clusters under way.
func fleet(clusters int, message string) *viewtest.World {
	w := viewtest.New()
	name := func(i int) string { return fmt.Sprintf("c%03d", i) }
	for i := range clusters {
		w.AddOn(name(i), name(i)+"-cni", "core")
		w.AddOn(name(i), name(i)+"-shop", "customer")
	}
	w.Settle()
	var done []string
	for i := range clusters {
		if cni := name(i) + "-cni"; i%5 == 0 {
			w.App(cni).Status.Delivery.Failure = fmt.Sprintf("dial tcp 10.0.0.%d:443: %s", i, message)
		} else if i%5 != 1 {
			done = append(done, cni)
		}
	}
	w.Deliver(done...)
	for i := range done {
		done[i] = strings.Replace(done[i], "cni", "shop", 1)
	}
	w.Deliver(done...)
	w.Break(name(clusters-1)+"-shop", appv1.ReasonInvalid, "ConfigMap org/values, which holds values, was not found")
	w.Pass(90 * time.Second)
	return w
}

func clusterOf(m *view.Model) view.Cluster {
	c, _ := m.Cluster(viewtest.Key(viewtest.Cluster))
	return c
}

func whyOf(m *view.Model) view.Explanation {
	e, _ := m.Why(viewtest.Key("shop"))
	return e
}

func terminal(w *viewtest.World) Screen {
	return Screen{Terminal: console.Terminal{Interactive: true}, Columns: 100, Now: w.Now}
}

func TestGolden(t *testing.T) {
	failed, stabilising, small, large := stuck(chartError), bootstrapping(), fleet(5, "refused"), fleet(500, "refused")
	stabilising.RollOut()
	stabilising.Pass(12 * time.Second)
	removed, unapproved := deployed(), deployed()
	removed.Delete("cni", "dns", "crds", "metrics", "logs", "shop")
	removed.Settle()
	unapproved.App("shop").Spec.AutoUpgrade = new(false)
	unapproved.Ask("shop", "2.0.0")
	unapproved.Settle()
	ill := degraded("DaemonSet cni is not ready: Ready: 0/3")
	for name, lines := range map[string][]string{
		"cluster-degraded":    terminal(ill).Cluster(clusterOf(ill.Model())),
		"fleet-degraded":      terminal(ill).Fleet(ill.Model().Fleet(""), false),
		"why-degraded":        terminal(ill).Why(whyOf(ill.Model())),
		"cluster-deleting":    terminal(removed).Cluster(clusterOf(removed.Model())),
		"cluster-unapproved":  terminal(unapproved).Cluster(clusterOf(unapproved.Model())),
		"up-unapproved":       terminal(unapproved).Up(clusterOf(unapproved.Model()), time.Second),
		"fleet-deleting":      terminal(removed).Fleet(removed.Model().Fleet(""), false),
		"cluster-stuck":       terminal(failed).Cluster(clusterOf(failed.Model())),
		"cluster-piped":       Screen{Now: failed.Now}.Cluster(clusterOf(failed.Model())),
		"cluster-stabilising": terminal(stabilising).Cluster(clusterOf(stabilising.Model())),
		"why-stuck":           terminal(failed).Why(whyOf(failed.Model())),
		"why-customer":        terminal(failed).Why(whyOf(failed.CustomerModel())),
		"why-stabilising":     terminal(stabilising).Why(whyOf(stabilising.Model())),
		"fleet-small":         terminal(small).Fleet(small.Model().Fleet(viewtest.Namespace), false),
		"fleet-large":         terminal(large).Fleet(large.Model().Fleet(""), false),
	} {
		t.Run(name, func(t *testing.T) {
			g, path, text := NewWithT(t), filepath.Join("testdata", name+".txt"), strings.Join(lines, "\n")+"\n"
			if *update {
				g.Expect(os.WriteFile(path, []byte(text), 0o600)).To(Succeed())
			}
			golden, err := os.ReadFile(path)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(text).To(Equal(string(golden)))
		})
	}
	NewWithT(t).Expect(len(terminal(large).Fleet(large.Model().Fleet(""), true))).To(BeNumerically(">", 500))
}

// everyView lays out all that can show a chart's error.
func everyView(s Screen, message string) map[string]string {
	one, many := stuck(message), fleet(25, message)
	s.Now = one.Now
	logOf := func(facts []Fact) string {
		var b strings.Builder
		_ = (&Log{Out: &b}).Write(facts, s.Now)
		return b.String()
	}
	return map[string]string{
		"cluster":     strings.Join(s.Cluster(clusterOf(one.Model())), "\n"),
		"degraded":    strings.Join(s.Cluster(clusterOf(degraded(message).Model())), "\n"),
		"why":         strings.Join(s.Why(whyOf(one.Model())), "\n"),
		"fleet":       strings.Join(s.Fleet(many.Model().Fleet(""), false), "\n"),
		"cluster log": logOf(ClusterFacts(clusterOf(one.Model()))),
		"fleet log":   logOf(FleetFacts(many.Model().Fleet(""))),
	}
}

func TestEscapesInAnErrorStayText(t *testing.T) {
	for name, text := range everyView(Screen{}, "\x1b[2J\x1b]0;title\a\u009b1m\rover\u202e") {
		g := NewWithT(t)
		g.Expect(text).To(ContainSubstring(`\x1b[2J\x1b]0;title\x07\u009b1m`), name)
		g.Expect(strings.ContainsAny(text, "\x1b\a\u009b\r\u202e")).To(BeFalse(), name)
	}
}

func TestColourAddsNothingToTheText(t *testing.T) {
	plain := everyView(Screen{Terminal: console.Terminal{Interactive: true}}, chartError)
	coloured := everyView(Screen{Terminal: console.Terminal{Interactive: true, Colour: true}}, chartError)
	unpaint := strings.NewReplacer("\x1b[0m", "", "\x1b[1m", "", "\x1b[2m", "", "\x1b[31m", "", "\x1b[32m", "", "\x1b[33m", "", "\x1b[36m", "")
	g := NewWithT(t)
	g.Expect(coloured["why"]).To(ContainSubstring("\x1b[31m"))
	for name := range plain {
		g.Expect(strings.Fields(unpaint.Replace(coloured[name]))).To(Equal(strings.Fields(plain[name])), name)
	}
}

func TestOnlyCommandsOverflowANarrowWindow(t *testing.T) {
	for _, columns := range []int{20, 41, 80} {
		views := everyView(Screen{Columns: columns}, strings.Repeat("é", 300)+" "+chartError)
		for l := range strings.Lines(views["cluster"] + "\n" + views["why"] + "\n" + views["fleet"]) {
			if !strings.HasPrefix(l, "  kubectl ") && !strings.HasPrefix(l, "  strata ") {
				NewWithT(t).Expect(utf8.RuneCountInString(strings.TrimSuffix(l, "\n"))).To(BeNumerically("<=", columns), l)
			}
		}
	}
}

// The remark is cut from the scheduler's message. This fails on a rewording that -update would let through.
func TestAQueuedLayerNamesItsHolderWithoutTheHoldersApps(t *testing.T) {
	for _, w := range []*viewtest.World{bootstrapping(), stuck(chartError)} {
		NewWithT(t).Expect(terminal(w).remark(clusterOf(w.Model()).Layers[1])).To(Equal("for layer core"))
	}
}

func TestASharedLineIsTrueOfEachCluster(t *testing.T) {
	w := viewtest.New()
	for i := range fleetRows + 1 {
		cluster := fmt.Sprint("c", i)
		for j := range 1 + i%2 {
			w.AddOn(cluster, fmt.Sprint(cluster, "-", []string{"cni", "dns"}[j]), "core")
		}
		w.Break(cluster+"-cni", appv1.ReasonInvalid, fmt.Sprintf("version 2.%d.0 is not found (the newest is 1.0.0)", i))
		w.Pass(time.Second)
	}
	NewWithT(t).Expect(terminal(w).Fleet(w.Model().Fleet(""), false)).To(ContainElements(
		MatchRegexp(`^org/c0 \+20 +✗ Stuck +≥1s +✗ +0/\* +\*-cni Invalid$`), "    version * is not found (the newest is 1.0.0)"))
}

func TestOneNewClusterPutsNoCaveatOnTheFleet(t *testing.T) {
	g, w := NewWithT(t), deployed()
	w.AddOn("new", "new-cni", "core")
	const caveat = "This repeats the statuses"
	g.Expect(terminal(w).Fleet(w.Model().Fleet(""), false)).NotTo(ContainElement(HavePrefix(caveat)))
	g.Expect(terminal(w).Fleet(w.CustomerModel().Fleet(""), false)).To(ContainElement(HavePrefix(caveat)))
}

func TestLogWritesOnlyNews(t *testing.T) {
	g, w := NewWithT(t), bootstrapping()
	var out strings.Builder
	log := Log{Out: &out}
	news := func() string {
		out.Reset()
		g.Expect(log.Write(ClusterFacts(clusterOf(w.Model())), w.Now)).To(Succeed())
		return out.String()
	}
	g.Expect(news()).To(HavePrefix("03:00:02Z layer core: Deploying, 1/3 deployed\n"))
	w.Deliver("cni", "dns")
	g.Expect(news()).To(Equal("03:00:02Z layer core: Stabilising, 3/3 deployed, stable at 03:00:32Z\n"))
	w.Pass(10 * time.Second)
	g.Expect(news()).To(BeEmpty())
}

func TestCanvasRedrawsWhatFits(t *testing.T) {
	g := NewWithT(t)
	var out strings.Builder
	canvas := Canvas{Out: &out}
	draw := func(rows int, lines ...string) string {
		out.Reset()
		g.Expect(canvas.Draw(lines, rows)).To(Succeed())
		return out.String()
	}
	g.Expect(draw(4, "a", "b", "c", "d", "e")).To(Equal("\x1b[?7l\x1b[2Ka\n\x1b[2Kb\n\x1b[2K(3 more lines)\n\x1b[J\x1b[?7h"))
	g.Expect(draw(4, "a")).To(Equal("\x1b[3A\r\x1b[?7l\x1b[2Ka\n\x1b[J\x1b[?7h"))
	g.Expect(draw(4, "a")).To(BeEmpty())
}
