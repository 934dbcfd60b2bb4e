package diagnosis

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

func TestWhatIsShownOfSuccessiveReads(t *testing.T) {
	// Each letter is a diagnosis, and the reads are 20 s apart.
	diagnoses := map[rune]appv1.Diagnosis{
		'-': {}, 'n': {Reason: appv1.DiagnosisNotReady},
		'a': {Reason: appv1.DiagnosisConfig, Message: "a"}, 'b': {Reason: appv1.DiagnosisConfig, Message: "b"},
		'x': {Reason: appv1.DiagnosisImagePull, Message: "x"}, 'y': {Reason: appv1.DiagnosisImagePull, Message: "y"},
	}
	for found, shown := range map[string]string{
		"-n-ab":  "-n-ab",
		"a-ana":  "aaaaa",
		"a--ann": "aa-aan",
		"a-b":    "aab",
		"xyyyx":  "xxxyy",
		"xa":     "xa",
	} {
		g, d, now := NewWithT(t), damper{}, time.Now()
		for i, letter := range found {
			d = d.with(diagnoses[letter], now.Add(time.Duration(i)*20*time.Second))
			g.Expect(d.shown).To(Equal(diagnoses[rune(shown[i])]), "read %d of %s", i+1, found)
			g.Expect(d.pause(1, now.Add(time.Hour))).To(BeNumerically("<", 10*time.Second))
		}
	}
}

func TestOnlyInACrowdAreUnchangedPodsReadLessOften(t *testing.T) {
	now := time.Now()
	for _, c := range []struct {
		apps            int
		unchanged, want time.Duration
	}{
		{40, time.Hour, 4 * time.Second},
		{300, time.Second, 4 * time.Second},
		{300, 10 * time.Second, 10 * time.Second},
		{300, time.Hour, 30 * time.Second},
		{10_000, time.Hour, time.Minute},
	} {
		NewWithT(t).Expect(damper{shownAt: now.Add(-c.unchanged)}.pause(c.apps, now)).To(Equal(c.want), "%+v", c)
	}
}
