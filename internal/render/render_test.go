package render

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"strata.dev/strata/integration/localcluster"
	"strata.dev/strata/pkg/catalog"
)

const endless = `{{ range until 30000 }}{{ range until 30000 }}{{ range until 30000 }}{{ end }}{{ end }}{{ end }}`

type fixture struct {
	*WithT
	*Pool
	ctx     context.Context
	cluster *rest.Config
	waiting atomic.Int32
}

func newFixture(t *testing.T, limits Limits) *fixture {
	f := &fixture{WithT: NewWithT(t), Pool: NewPool(limits), ctx: t.Context()}
	f.SetDefaultEventuallyTimeout(time.Minute)
	t.Cleanup(func() { f.dismiss(f.size) })
	return f
}

// printing returns a chart of one ConfigMap, whose data is what the template prints.
func printing(template string) localcluster.Chart {
	return localcluster.Chart{Name: "web", Version: "1.0.0"}.With("templates/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: '"+template+"'}")
}

func (f *fixture) job(source localcluster.Chart, values string) Job {
	chart, err := catalog.Load(source.Archive())
	f.Expect(err).NotTo(HaveOccurred())
	return Job{Chart: chart, Values: []byte(values), Waiting: func(string) { f.waiting.Add(1) }}
}

func (f *fixture) render(ctx context.Context, source localcluster.Chart, values string) (printed string, _ error) {
	_, manifest, err := f.Release(ctx, f.job(source, values), Revision{Name: "web", Namespace: "shop", Version: 1}, f.cluster)
	if err != nil {
		return "", err
	}
	return fmt.Sprint(manifest[0].Object["data"]), nil
}

func TestARenderEndsAtEachLimit(t *testing.T) {
	const configMaps = `'}{{ range until %d }}` + "\n---\n" + `{kind: ConfigMap, metadata: {name: a{{ . }}, annotations: {%s}}}{{ end }} #`
	for name, c := range map[string]struct{ template, cause string }{
		"doubling":       {`{{ $s := "x" }}{{ range until 64 }}{{ $s = print $s $s }}{{ end }}`, "--render-memory=200Mi"},
		"one allocation": {`{{ len (until 2000000000) }}`, "--render-memory=200Mi"},
		"recursion":      {`{{ $a := dict }}{{ $_ := set $a "a" $a }}{{ print $a }}`, "--render-memory=200Mi"},
		"objects":        {fmt.Sprintf(configMaps, 5000, ""), "limit of 5,000 objects"},
		"hooks":          {fmt.Sprintf(configMaps, 5000, "helm.sh/hook: test"), "limit of 5,000 objects"},
		"small maps":     {`', items: [{{ repeat 80000 "{}," }}], more: '`, "an eighth of --render-memory"},
		"a long message": {`{{ fail (repeat 2000000 "x") }}`, "more than 1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, Limits{Memory: 200 << 20, Timeout: time.Hour})
			_, err := f.render(f.ctx, printing(c.template), "{}")
			f.Expect(err).To(MatchError(ContainSubstring(c.cause)))
			f.Expect(f.render(f.ctx, printing("well"), "{}")).To(Equal("well"))
		})
	}
	f := newFixture(t, Limits{Timeout: 200 * time.Millisecond})
	_, err := f.render(f.ctx, printing(endless), "{}")
	f.Expect(err).To(MatchError(ContainSubstring("--render-timeout=200ms")))
}

func TestARenderGetsAllThatItsLimitAllows(t *testing.T) {
	f := newFixture(t, Limits{})
	f.Expect(f.render(f.ctx, printing(`{{ len (repeat 300000000 "x") }}`), "{}")).To(Equal("300000000"))
	f.Expect(f.idle).To(BeEmpty(), "a large worker is not kept")
}

func TestRunawayTemplatesLeaveAWorkerToOthersAndEndWhenCancelled(t *testing.T) {
	f := newFixture(t, Limits{Memory: 2 * ordinaryMemory, Timeout: time.Hour})
	ctx, cancel := context.WithCancel(f.ctx)
	ended := make(chan error, 3)
	for range cap(ended) {
		go func() {
			_, err := f.render(ctx, printing(endless), "{}")
			ended <- err
		}()
	}
	f.Eventually(f.waiting.Load).Should(BeEquivalentTo(2))
	f.Expect(f.render(f.ctx, printing("well"), "{}")).To(Equal("well"))

	cancel()
	for range cap(ended) {
		f.Eventually(ended).Should(Receive(MatchError(context.Canceled)))
	}
}

func TestAWorkerIsReusedAndRemembersNothingOfARelease(t *testing.T) {
	f := newFixture(t, Limits{})
	chart := printing(`{{ .Values.shared.seen }}/{{ $_ := set .Values.shared "seen" .Values.secret }}{{ $_ := set (first .Values.list) "seen" .Values.secret }}`).
		With("values.yaml", "{shared: {seen: nothing}, list: [{seen: nothing}]}").With("templates/b.yaml", "{kind: Z, data: {{ (first .Values.list).seen }}}")
	f.Expect(f.render(f.ctx, chart, `{"secret": "hunter2"}`)).To(Equal("nothing/"))
	worker := f.idle[0]
	record, manifest, err := f.Release(f.ctx, f.job(chart, `{"secret": "second"}`), Revision{Name: "web", Version: 1}, nil)
	f.Expect(err).NotTo(HaveOccurred())
	f.Expect(f.idle).To(HaveExactElements(BeIdenticalTo(worker)))
	f.Expect(fmt.Sprint(manifest[0], manifest[1])).NotTo(ContainSubstring("hunter2"))
	f.Expect(record.Unpack()).NotTo(ContainSubstring("hunter2"))
}

func TestAWorkerThatDiedIdleFailsNoRender(t *testing.T) {
	f := newFixture(t, Limits{})
	f.Expect(f.render(f.ctx, printing("first"), "{}")).To(Equal("first"))
	f.Expect(f.idle[0].cmd.Process.Kill()).To(Succeed())
	f.Expect(f.idle[0].in.Decode(new(fromWorker))).NotTo(Succeed())
	f.Expect(f.render(f.ctx, printing("second"), "{}")).To(Equal("second"))
}

func TestAWorkerHasNoneOfTheDeployersSecrets(t *testing.T) {
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	f := newFixture(t, Limits{})
	f.Expect(f.render(f.ctx, printing("well"), "{}")).To(Equal("well"))
	f.Expect(f.idle[0].cmd.Env).To(And(ContainElement(HavePrefix(workerVariable)), Not(ContainElement(ContainSubstring("AWS")))))
}

func TestLookupsGoThroughTheAppsOwnClient(t *testing.T) {
	f := newFixture(t, Limits{})
	var asked []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked = append(asked, r.Method+" "+r.URL.Path)
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/prefix/api/v1" {
			_, _ = fmt.Fprint(w, `{"kind": "APIResourceList", "resources": [{"name": "secrets", "kind": "Secret", "namespaced": true}]}`)
		} else {
			_, _ = fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Secret", "long": %q}`, strings.Repeat("x", 100_000))
		}
	}))
	f.cluster = &rest.Config{Host: server.URL + "/prefix/", Transport: server.Client().Transport}
	chart := printing(`{{ len (lookup "v1" "Secret" "shop" "key").long }}`)
	f.Expect(f.render(f.ctx, chart, "{}")).To(Equal("100000"))
	f.Expect(asked).To(Equal([]string{"GET /prefix/api/v1", "GET /prefix/api/v1/namespaces/shop/secrets/key"}))

	server.Close()
	_, err := f.render(f.ctx, chart, "{}")
	f.Expect(err).To(MatchError(syscall.ECONNREFUSED))
}

func TestCRDsAreReadOnceAndChosenByTheValues(t *testing.T) {
	f := newFixture(t, Limits{})
	db := localcluster.Chart{Name: "db", Version: "1.0.0"}.WithCRD("example.com", "Database")
	broken := localcluster.Chart{Name: "broken", Version: "1.0.0"}.With("crds/a.yaml", "{")
	chart := printing("").WithCRD("example.com", "Site").With("charts/db.tgz", string(db.Archive())).With("charts/broken.tgz", string(broken.Archive())).
		With("values.yaml", "broken: {enabled: false}").
		With("Chart.yaml", `{apiVersion: v2, name: web, version: 1.0.0, dependencies: [
			{name: db, version: 1.0.0, alias: store, condition: store.enabled}, {name: broken, version: 1.0.0, condition: broken.enabled}]}`)
	read := func(values string) ([]*unstructured.Unstructured, error) {
		crds, _, err := f.CRDs(f.ctx, f.job(chart, values))
		return crds, err
	}
	first, err := read(`{"store": {"enabled": false}}`)
	f.Expect(first, err).To(HaveExactElements(HaveField("GetName()", "sites.example.com")))
	first[0].SetName("changed")

	second, err := read(`{"store": {"enabled": true}}`)
	f.Expect(second, err).To(HaveExactElements(HaveField("GetName()", "sites.example.com"), HaveField("GetName()", "databases.example.com")))
	f.Expect(fmt.Sprintf("%p", second[0].Object["spec"])).To(Equal(fmt.Sprintf("%p", first[0].Object["spec"])))

	_, err = read(`{"broken": {"enabled": true}}`)
	f.Expect(err).To(MatchError(ContainSubstring("reading web/charts/broken/crds/a.yaml")))
}

func TestAStoredManifestsAliasesAreMeasured(t *testing.T) {
	g := NewWithT(t)
	manifest := "{kind: ConfigMap, a: &long " + strings.Repeat("x", 100_000) + ", b: [%s]}"
	g.Expect(Parse(t.Context(), fmt.Sprintf(manifest, "*long"))).To(HaveLen(1))
	_, err := Parse(t.Context(), fmt.Sprintf(manifest, strings.Repeat("*long,", 1000)))
	g.Expect(err).To(MatchError(ContainSubstring("aliases expand to more than 64 MiB")))
}
