package helmrecord

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	rcommon "helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
)

func example() *releasev1.Release {
	return &releasev1.Release{
		Name: "web", Namespace: "shop", Version: 2, Info: &releasev1.Info{Status: rcommon.StatusPendingUpgrade, Notes: "notes"},
		Chart: &chartv2.Chart{Metadata: &chartv2.Metadata{Name: "web"}}, Config: map[string]any{"a": "<b>"}, Manifest: "kind: \"Ünï\"\n",
		Hooks: []*releasev1.Hook{{Name: "migrate", Manifest: "kind: Job"}},
	}
}

func write(g *WithT, w *Writer, release *releasev1.Release) Record {
	chart, _ := json.Marshal(release.Chart)
	values, _ := json.Marshal(release.Config)
	record, err := w.Write(chart, values, release.Manifest, release)
	g.Expect(err).NotTo(HaveOccurred())
	return record
}

// expectHolds reads the record as the strictest of tools would: one gzip member, with its checksum.
func expectHolds(g *WithT, record Record, release *releasev1.Release) {
	unzipped, err := gzip.NewReader(bytes.NewReader(record))
	g.Expect(err).NotTo(HaveOccurred())
	unzipped.Multistream(false)
	want, _ := json.Marshal(release)
	g.Expect(io.ReadAll(unzipped)).To(MatchJSON(want))
	g.Expect(record.Unpack()).To(MatchJSON(want))
}

func TestARecordIsOrdinaryGzipWhateverItsState(t *testing.T) {
	g, release, w := NewWithT(t), example(), new(Writer)
	first := write(g, w, release)
	expectHolds(g, first, release)

	release.SetStatus(rcommon.StatusDeployed, "done")
	second, err := first.With(release)
	g.Expect(err).NotTo(HaveOccurred())
	expectHolds(g, second, release)
	g.Expect(second.Digest()).To(Equal(first.Digest()))
	g.Expect(second.State()).To(And(HaveField("Info.Description", "done"), HaveField("Hooks", HaveLen(1)), HaveField("Manifest", "")))

	for _, change := range []func(){func() { release.Config = nil }, func() { release.Chart.Metadata.Name = "other" }} {
		change()
		next := write(g, w, release)
		expectHolds(g, next, release)
		g.Expect(next.Sum()).NotTo(Equal(first.Sum()))
	}
}

func TestARecordOfHelmKeepsItsContent(t *testing.T) {
	g, release := NewWithT(t), example()
	plain, _ := json.Marshal(release)
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	g.Expect(w.Write(plain)).NotTo(BeZero())
	g.Expect(w.Close()).To(Succeed())

	release.Info.Status = rcommon.StatusSuperseded
	for _, theirs := range []Record{plain, zipped.Bytes()} {
		g.Expect(theirs.Sum()).To(BeZero())
		ours, err := theirs.With(&releasev1.Release{Name: "web", Namespace: "shop", Version: 2, Info: release.Info, Hooks: release.Hooks})
		g.Expect(err).NotTo(HaveOccurred())
		expectHolds(g, ours, release)
	}
}

func TestARecordThatCouldNotBeReadIsNotWritten(t *testing.T) {
	for _, manifest := range []string{strings.Repeat("x", MaxSize), strings.Repeat(",", 6<<20)} {
		_, err := new(Writer).Write([]byte("{}"), nil, manifest, example())
		NewWithT(t).Expect(err).To(MatchError(ErrTooLarge))
	}
}

func TestLongNotesCountThoughTheyCompressWell(t *testing.T) {
	g, release := NewWithT(t), example()
	release.Info.Notes = strings.Repeat("x", 1<<20)
	g.Expect(write(g, new(Writer), release).Memory()).To(BeNumerically(">", 4<<20))
}

func FuzzRecord(f *testing.F) {
	good, _ := new(Writer).Write([]byte("{}"), nil, "", example())
	f.Add([]byte(good))
	f.Add([]byte(good[:headerSize+2]))
	f.Add([]byte(magic + strings.Repeat("\xff", 20)))
	f.Fuzz(func(t *testing.T, data []byte) {
		record := Record(data)
		if text, _ := record.Unpack(); len(text) > MaxSize {
			t.Errorf("%d bytes were unpacked", len(text))
		}
		if record.Digest(); record.Sum() != (Sum{}) {
			if state, err := record.State(); err == nil && state.Info == nil {
				t.Error("a state has no info")
			}
		}
		_, _ = record.With(example())
	})
}
