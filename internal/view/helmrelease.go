package view

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/keys"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/pkg/scheduler"
)

// withHelmReleases returns the Apps, and one for each HelmRelease that has a gate or a status.
func withHelmReleases(objects Objects) []*appv1.App {
	sources := map[ordered.SourceKey]*ordered.Source{}
	for _, source := range objects.Sources {
		sources[source.Key()] = source
	}
	apps := slices.Clip(objects.Apps)
	for _, hr := range objects.HelmReleases {
		if r := ordered.Of(hr, func(key ordered.SourceKey) *ordered.Source { return sources[key] }); r.SeemsOrdered() {
			apps = append(apps, r.App())
		}
	}
	return apps
}

// isOutdated reports whether an App's inputs, or a HelmRelease's source, are known to be newer than its status.
func (m *Model) isOutdated(a *appv1.App) bool {
	// A reader of one namespace may not see the source.
	edited := ordered.Is(a) && ordered.Revision(a) != "" && ordered.Revision(a) != a.Status.DesiredRevision
	return edited || m.objects.Outdated[keys.Of(a)]
}

func (a *app) isHelmRelease() bool { return ordered.Is(a.App) }

// offerOnObject offers a kubectl command on the App, or the HelmRelease that it stands for.
func (t *trail) offerOnObject(effect, verb string, key types.NamespacedName, format string, words ...string) {
	kind := strings.ToLower(string(member.KindOf(key.Name)))
	t.offer(effect, "kubectl "+verb+" "+kind+" %s -n %s"+format, append([]string{member.ObjectName(key.Name), key.Namespace}, words...)...)
}

// remedyInFlux offers what ends the wait of a HelmRelease, where that is not what it would be for an App.
func (t *trail) remedyInFlux(a *app) bool {
	describe := func(effect string) { t.offerOnObject(effect, "describe", keys.Of(a), "") }
	switch {
	case a.cause == scheduler.CauseProblem:
		t.offerEdit("create its source, or correct spec.chartRef; Strata then goes on by itself", a)
	case a.cause == scheduler.CausePausedApp && a.pause().Annotation == member.SuspendedAnnotation:
		t.offerSpec("resume it", a, `{"suspend":null}`)
	case a.cause != scheduler.CauseDelivery || a.due:
		return false
	case a.DeletionTimestamp != nil:
		describe("see what Flux makes of it")
	case t.remedyPods(a):
	case a.tone() == ToneTrouble:
		t.offerEdit("if the version or the values are at fault, correct them", a)
		describe("Flux retries only as the HelmRelease says, or after `flux reconcile helmrelease --reset`. To see what it has tried")
	case a.Status.InFlight() && t.m.isOverdue(a):
		t.root().Tone = ToneHeld
		describe("it has taken longer than --stall-after. To see what Flux makes of it")
	}
	return true
}
