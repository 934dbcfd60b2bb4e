package catalog

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/integration/localcluster"
)

// allocated returns the bytes that f allocates, freed or not. No test of this package runs in parallel.
func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func nestedAliases() string {
	text := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i, i-1)
	}
	return text
}

func repeatedString() string {
	return "a: &a " + strings.Repeat("x", 500_000) + "\nb: [" + strings.Repeat("*a,", 20_000) + "]\n"
}

func TestOversizedDownloads(t *testing.T) {
	endless := func(w http.ResponseWriter, _ *http.Request) {
		for block := []byte(largeIndex(32 << 10)); ; {
			if _, err := w.Write(block); err != nil {
				return
			}
		}
	}
	announced := func(size int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", strconv.Itoa(size)) }
	}
	fixed := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
	}
	for name, tc := range map[string]struct {
		handler http.HandlerFunc
		isChart bool
		cause   string
	}{
		"announced index": {announced(maxIndex + 1), false, "the limit is 128 MiB"},
		"endless index":   {endless, false, "the limit is 128 MiB"},
		"nested aliases":  {fixed(nestedAliases() + "entries: {web: *a39}"), false, "aliases expand"},
		"repeated string": {fixed(repeatedString()), false, "aliases expand"},
		"dense index":     {fixed("entries: [" + strings.Repeat("a,", 1<<20) + "]"), false, "elements"},
		"long line":       {fixed("a: " + strings.Repeat("a", maxIndexPiece)), false, "a single entry"},
		"long JSON":       {fixed(`{"a": "` + strings.Repeat("a", 2*maxIndexPiece)), false, "a single entry"},
		"announced chart": {announced(maxArchive + 1), true, "the limit is 20 MiB"},
		"endless chart":   {endless, true, "the limit is 20 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			source, state := sourceOf(serve(t, tc.handler)), appv1.ReleaseIndexNotFound
			if tc.isChart {
				source, state = source.withoutIndex(), appv1.ReleaseChartPullFailed
			}
			var err error
			g.Expect(allocated(func() { err = getError(t, testCache(), source, "1.0.0") })).To(BeNumerically("<", 80<<20))
			g.Expect(err).To(failWith(appv1.ReasonInvalid, state, tc.cause))
		})
	}
}

// zeros returns an archive of files that hold only zeros.
func zeros(files, size int) string {
	var archive bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&archive, gzip.BestSpeed)
	packed := tar.NewWriter(zipped)
	content := make([]byte, size)
	for i := range files {
		_ = packed.WriteHeader(&tar.Header{Name: fmt.Sprint("sub/", i), Size: int64(size)})
		_, _ = packed.Write(content)
	}
	_, _ = packed.Close(), zipped.Close()
	return archive.String()
}

func TestOversizedCharts(t *testing.T) {
	base, sixty := web("1.0.0"), zeros(60, 1<<20)
	nested := base
	for range maxNesting + 1 {
		nested = base.With("charts/web.tgz", string(nested.Archive()))
	}
	archiveOf := func(c localcluster.Chart) string { return string(c.Archive()) }
	bomb := archiveOf(base.With("values.yaml", repeatedString()))
	for name, tc := range map[string]struct{ archive, cause string }{
		"unpacked":          {zeros(101, 1<<20), "100 MiB unpacked"},
		"packed subcharts":  {archiveOf(base.With("charts/a.tgz", sixty).With("charts/b.tgz", sixty)), "100 MiB unpacked"},
		"empty files":       {zeros(maxFiles+1, 0), "20000 files"},
		"nesting":           {archiveOf(nested), "nested more than"},
		"values":            {bomb, "values.yaml: too large"},
		"Chart.yaml":        {archiveOf(base.With("Chart.yaml", nestedAliases())), "Chart.yaml: too large"},
		"Chart.lock":        {archiveOf(base.With("Chart.lock", repeatedString())), "Chart.lock: too large"},
		"subchart's values": {archiveOf(base.With("charts/a/charts/b.tgz", bomb)), "b.tgz: values.yaml: too large"},
		"roundabout name":   {archiveOf(base.With("x/../values.yaml", repeatedString())), "values.yaml: too large"},
		"later document":    {archiveOf(base.With("values.yaml", "a: 1\n---#\n"+repeatedString())), "values.yaml: too large"},
		"after a BOM":       {archiveOf(base.With("values.yaml", "\ufeff---\n"+repeatedString())), "values.yaml: too large"},
		"UTF-16":            {archiveOf(base.With("Chart.lock", inUTF16(repeatedString()))), "Chart.lock: too large"},
		"after UTF-16":      {archiveOf(base.With("values.yaml", inUTF16("a: 1\n")+"---\n"+repeatedString())), "values.yaml: too large"},
		"many documents":    {archiveOf(base.With("values.yaml", strings.Repeat("a: 1\n---\n", 1000))), "100 YAML documents"},
		"not an archive":    {"<html>", "not a gzipped archive"},
		"cut short":         {sixty[:1000], "damaged"},
		"no Chart.yaml":     {zeros(1, 1), "Chart.yaml file is missing"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			var err error
			g.Expect(allocated(func() { _, err = Load([]byte(tc.archive)) })).To(BeNumerically("<", 32<<20))
			g.Expect(err).To(failWith(appv1.ReasonInvalid, appv1.ReleaseChartPullFailed, tc.cause))
		})
	}
}

// FuzzChart feeds the loader one file of any name and content.
func FuzzChart(f *testing.F) {
	f.Add("values.yaml", "a: &a [1]\nb: *a")
	f.Add("Chart.yaml", "{name: a, version: 1.0.0, dependencies: [null]}")
	f.Add("requirements.yaml", "dependencies: [{name: a}]")
	f.Add("values.schema.json", `{"$ref": "#/a", "a": {}}`)
	f.Add("charts/a.tgz", string(web("1.0.0").Archive()))
	f.Fuzz(func(t *testing.T, name, content string) {
		if strings.ContainsRune(name, 0) || strings.HasSuffix(name, "/") || name == "" {
			t.Skip("tar cannot hold such a file")
		}
		chart, err := Load(web("1.0.0").With(name, content).Archive())
		if err == nil {
			NewWithT(t).Expect(chart.Helm().Name()).To(Equal(chart.Name))
			err = chart.CheckSchemas()
		}
		if err != nil {
			NewWithT(t).Expect(err).To(HaveField("Reason", appv1.ReasonInvalid))
		}
	})
}
