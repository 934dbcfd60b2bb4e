package catalog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

var (
	// Names and versions become parts of URLs, so neither may climb out of the repository's path.
	chartName    = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*(/[A-Za-z0-9][\w.-]*)*$`)
	exactVersion = regexp.MustCompile(`^[A-Za-z0-9][\w.+-]*$`)
)

const maxNameLength = 256

func checkRequest(name, version string) error {
	switch {
	case len(name) > maxNameLength || !chartName.MatchString(name):
		return invalid(appv1.ReleaseAppNotFound, "%.100q is not the name of a chart", name)
	case version == "":
		return invalid(appv1.ReleaseAppVersionNotFound, "no version of chart %s is given: set spec.version to a version or a range", name)
	case len(version) > maxNameLength || !exactVersion.MatchString(version) && !IsRange(version):
		return invalid(appv1.ReleaseAppVersionNotFound, "%.100q is neither a version nor a range of versions", version)
	}
	return nil
}

// IsRange reports whether version is a range. "1.2" is not: it is 1.2.0, so that nothing upgrades unasked.
func IsRange(version string) bool { return parseRange(version) != nil }

func parseRange(version string) *semver.Constraints {
	if _, err := semver.NewVersion(version); err == nil || strings.TrimSpace(version) == "" {
		return nil
	}
	constraint, err := semver.NewConstraint(version)
	if err != nil {
		return nil
	}
	return constraint
}

// Matches reports whether a chart of the given version satisfies wanted, which is a version or a range.
func Matches(wanted, version string) bool {
	if constraint := parseRange(wanted); constraint != nil {
		parsed, err := semver.NewVersion(version)
		return err == nil && constraint.Check(parsed)
	}
	return closeness(wanted, version) >= anyBuild
}

// How well an offered version answers a request for an exact one, worst first.
const (
	different = iota
	// unlabelled: the request names a build and the offer none. The chart inside may still be that build.
	unlabelled
	// anyBuild: the request names no build, and the offer does.
	anyBuild
	respelt
	asWritten
)

func closeness(wanted, offered string) int {
	if wanted == offered {
		return asWritten
	}
	if strings.TrimPrefix(wanted, "v") == strings.TrimPrefix(offered, "v") {
		return respelt
	}
	want, err := semver.NewVersion(wanted)
	if err != nil {
		return different
	}
	offer, err := semver.NewVersion(offered)
	switch {
	case err != nil || !want.Equal(offer):
		return different
	case want.Metadata() == offer.Metadata():
		return respelt
	case want.Metadata() == "":
		return anyBuild
	case offer.Metadata() == "":
		return unlabelled
	}
	return different
}

// exact returns the entry that best answers wanted. Among builds, the choice does not depend on the entries' order.
func exact(entries []entry, wanted string) (entry, bool) {
	var best entry
	rank := different
	for _, e := range entries {
		if r := closeness(wanted, e.version); r > rank || r == rank && r != different && e.version > best.version {
			best, rank = e, r
		}
	}
	return best, rank != different
}

// candidates returns the entries that a range may choose from. Like Helm, it takes only full versions from a registry,
// whose tags also hold dates, commits and moving versions such as 1.2.
func (m *mirror) candidates(entries []entry) []entry {
	if !m.isOCI() {
		return entries
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e entry) bool {
		_, err := semver.StrictNewVersion(strings.TrimPrefix(e.version, "v"))
		return err != nil
	})
}

// newest returns the newest entry in range, or one made of deployed if that is in range and no older.
func newest(entries []entry, constraint *semver.Constraints, deployed string) (entry, bool) {
	var best entry
	var top *semver.Version
	for _, e := range entries {
		v, err := semver.NewVersion(e.version)
		if err != nil || !constraint.Check(v) {
			continue
		}
		if top == nil || v.GreaterThan(top) || v.Equal(top) && e.version > best.version {
			best, top = e, v
		}
	}
	if v, err := semver.NewVersion(deployed); err == nil && constraint.Check(v) && (top == nil || !top.GreaterThan(v)) {
		return entry{version: deployed}, true
	}
	return best, top != nil
}

// newestOffered returns the version to suggest to someone who asked for one that is not there.
func newestOffered(entries []entry) (string, bool) {
	found, ok := newest(entries, parseRange("*"), "")
	return found.version, ok
}
