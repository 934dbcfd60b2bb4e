package member

import (
	"strings"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// HelmReleasePrefix begins the name that an ordered Flux HelmRelease has among Apps. No App's name can hold a slash.
const HelmReleasePrefix = "helmrelease/"

// IsHelmRelease reports whether the member of that name is an ordered HelmRelease.
func IsHelmRelease(name string) bool { return strings.HasPrefix(name, HelmReleasePrefix) }

// ObjectName returns the metadata.name of the member's object.
func ObjectName(name string) string { return strings.TrimPrefix(name, HelmReleasePrefix) }

// KindOf returns the kind of the member's object.
func KindOf(name string) Kind {
	if IsHelmRelease(name) {
		return HelmRelease
	}
	return App
}

// SuspendedAnnotation stands for an ordered HelmRelease's spec.suspend among the annotations that pause. It is never stored.
const SuspendedAnnotation = "strata.dev/suspended"

// WhyUnread says why Strata cannot read the member's release, and so takes Flux's word for it, or returns "".
func WhyUnread(s *appv1.AppStatus) string {
	for _, w := range s.Resolution.Warnings {
		if w.Reason == appv1.WarningReleaseUnread {
			return w.Message
		}
	}
	return ""
}
