package flux

import (
	"fmt"
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// state is one status that helm-controller passes through.
type state struct {
	observed, attempted int64
	// ready is the Ready condition as "status reason generation", and newest the newest history entry as
	// "status chart version".
	ready, newest string
	reconciling   bool
	want          phase
}

func readyCondition(t *testing.T, text string) []metav1.Condition {
	t.Helper()
	if text == "" {
		return nil
	}
	condition := metav1.Condition{Type: fluxmeta.ReadyCondition, Message: "Flux's words"}
	if _, err := fmt.Sscan(text, &condition.Status, &condition.Reason, &condition.ObservedGeneration); err != nil {
		t.Fatal(err)
	}
	return []metav1.Condition{condition}
}

func (s state) helmRelease(t *testing.T, generation int64) *helmv2.HelmRelease {
	t.Helper()
	hr := &helmv2.HelmRelease{ObjectMeta: metav1.ObjectMeta{Generation: generation}, Status: helmv2.HelmReleaseStatus{
		ObservedGeneration: s.observed, LastAttemptedGeneration: s.attempted, Conditions: readyCondition(t, s.ready),
	}}
	if s.reconciling {
		hr.Status.Conditions = append(hr.Status.Conditions, metav1.Condition{Type: fluxmeta.ReconcilingCondition, Status: metav1.ConditionTrue})
	}
	if entry := strings.Fields(s.newest); len(entry) == 3 {
		// The older entry comes first, to show that the order is not relied on.
		hr.Status.History = helmv2.Snapshots{
			{Version: 1, Status: "superseded", ChartName: "web", ChartVersion: "0.1.0"},
			{Version: 2, Status: entry[0], ChartName: entry[1], ChartVersion: entry[2]},
		}
	}
	return hr
}

// Each sequence is one that helm-controller v1.6 goes through after a spec of that generation was written.
func TestTheStatesBetweenASpecAndItsResult(t *testing.T) {
	const old, wanted = "deployed web 1.0.0", "deployed web 1.1.0"
	for name, c := range map[string]struct {
		generation int64
		version    string
		states     []state
	}{
		"install": {1, "1.1.0", []state{
			{-1, 0, "", "", false, working},
			{-1, 0, "", "", true, working},
			{-1, 0, "False SourceNotReady 1", "", true, awaitingSource},
			{-1, 1, "Unknown Progressing 1", "", true, working},
			{-1, 1, "True InstallSucceeded 1", "", true, working},
			{-1, 1, "True InstallSucceeded 1", wanted, true, working},
			{-1, 1, "True InstallSucceeded 1", wanted, false, working},
			{1, 1, "True InstallSucceeded 1", wanted, false, done},
		}},
		"install whose result helm-controller failed to write, and never writes again": {1, "1.1.0", []state{
			{-1, 1, "Unknown Progressing 1", "", true, working},
			{-1, 1, "Unknown Progressing 1", wanted, true, working},
			{-1, 1, "Unknown Progressing 1", wanted, false, working},
			{1, 1, "Unknown Progressing 1", wanted, false, done},
		}},
		"upgrade, with Ready lingering and then ahead of the history": {2, "1.1.0", []state{
			{1, 1, "True InstallSucceeded 1", old, false, working},
			{1, 1, "True InstallSucceeded 1", old, true, working},
			{1, 1, "False SourceNotReady 2", old, true, awaitingSource},
			{1, 2, "Unknown Progressing 2", old, true, working},
			{1, 2, "True UpgradeSucceeded 2", old, true, working},
			{1, 2, "True UpgradeSucceeded 2", wanted, false, working},
			{2, 2, "True UpgradeSucceeded 2", wanted, false, done},
		}},
		"change of values only, where the history always looks right": {2, "1.1.0", []state{
			{1, 1, "True InstallSucceeded 1", wanted, false, working},
			{1, 1, "True InstallSucceeded 2", wanted, false, working},
			{2, 2, "True UpgradeSucceeded 2", wanted, true, working},
			{2, 2, "True UpgradeSucceeded 2", wanted, false, done},
		}},
		"render error, which never advances observedGeneration": {2, "6.6.6", []state{
			{1, 2, "Unknown Progressing 2", old, true, working},
			{1, 2, "False UpgradeFailed 2", old, true, failed},
		}},
		"revert after a render error, which needs no upgrade": {3, "1.0.0", []state{
			{1, 2, "False UpgradeFailed 2", old, true, working},
			{1, 2, "False SourceNotReady 3", old, true, awaitingSource},
			{1, 2, "True UpgradeSucceeded 3", old, false, working},
			{3, 3, "True UpgradeSucceeded 3", old, false, done},
		}},
		"superseded revision, whose failure gets the new generation": {2, "1.1.0", []state{
			{-1, 1, "Unknown Progressing 1", "", true, working},
			{-1, 1, "False InstallFailed 2", "", true, working},
			{1, 1, "False InstallFailed 2", "failed web 1.0.0", false, working},
			{1, 1, "False HealthCheckCanceled 2", "failed web 1.0.0", true, working},
			{1, 2, "True UpgradeSucceeded 2", "failed web 1.0.0", true, working},
			{2, 2, "True UpgradeSucceeded 2", wanted, false, done},
		}},
		"timeout and retry, with observedGeneration current throughout": {1, "1.1.0", []state{
			{-1, 1, "False InstallFailed 1", "", true, failed},
			{1, 1, "False InstallFailed 1", "failed web 1.1.0", true, failed},
			{1, 1, "Unknown Progressing 1", "failed web 1.1.0", true, working},
			{1, 1, "True UpgradeSucceeded 1", "failed web 1.1.0", true, working},
			{1, 1, "True UpgradeSucceeded 1", wanted, false, done},
		}},
		"suspension, which advances observedGeneration and nothing else": {2, "1.1.0", []state{
			{2, 1, "True InstallSucceeded 1", wanted, false, working},
		}},
		"spellings of a version": {1, "2.0.0", []state{
			{1, 1, "True InstallSucceeded 1", "deployed web v2.0.0", false, done},
			{1, 1, "True InstallSucceeded 1", "deployed web 2.0.0+other-build", false, blocked},
		}},
		"some other release": {1, "1.1.0", []state{
			{1, 1, "True InstallSucceeded 1", "", false, blocked},
			{1, 1, "True InstallSucceeded 1", old, false, blocked},
			{1, 1, "True InstallSucceeded 1", "deployed other 1.1.0", false, blocked},
			{1, 1, "True InstallSucceeded 1", "failed web 1.1.0", false, blocked},
		}},
		"refusals": {1, "1.1.0", []state{
			{1, 0, "False AccessDenied 1", "", false, blocked},
			{-1, 0, "False ArtifactFailed 1", "", true, blocked},
			{-1, 0, "False ValuesError 1", "", true, blocked},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			for _, s := range c.states {
				hr := s.helmRelease(t, c.generation)
				got := releaseProgress(hr, "web", c.version)
				g.Expect(got.phase).To(Equal(s.want), "%+v", s)
				if strings.HasPrefix(s.ready, "False") && s.want != working {
					g.Expect(got.message).To(ContainSubstring("Flux's words"))
				}
				g.Expect(hr).To(Equal(s.helmRelease(t, c.generation)), "the shared object was modified")
			}
		})
	}
}

func TestAWaitThatFluxInterruptsIsNoFailure(t *testing.T) {
	hr := state{observed: 1, attempted: 2, ready: "False UpgradeFailed 2", reconciling: true}.helmRelease(t, 2)
	hr.Status.Conditions[0].Message = "Helm upgrade failed for release apps/web with chart web@1.1.0: context canceled"
	NewWithT(t).Expect(releaseProgress(hr, "web", "1.1.0").phase).To(Equal(working))
}

func TestTheStatesOfAChart(t *testing.T) {
	for _, c := range []struct {
		observed int64
		ready    string
		artifact *fluxmeta.Artifact
		want     phase
	}{
		{-1, "", nil, working},
		{-1, "False NoSourceArtifact 1", nil, working},
		{-1, "True ChartPullSucceeded 1", &fluxmeta.Artifact{}, working},
		{1, "True ChartPullSucceeded 1", &fluxmeta.Artifact{}, done},
		{1, "False ChartPullError 1", &fluxmeta.Artifact{}, done},
		{-1, "False ChartPullError 1", nil, failed},
		{1, "False InvalidChartReference 1", nil, failed},
	} {
		chart := &sourcev1.HelmChart{
			ObjectMeta: metav1.ObjectMeta{Generation: 1},
			Status:     sourcev1.HelmChartStatus{ObservedGeneration: c.observed, Conditions: readyCondition(t, c.ready), Artifact: c.artifact},
		}
		NewWithT(t).Expect(chartProgress(chart).phase).To(Equal(c.want), "%+v", c)
	}
}
