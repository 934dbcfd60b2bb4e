// Package revision computes the hash that identifies what an App deploys.
//
// The hash is stored in statuses, approvals and overrides, and a changed hash is an upgrade. Its input
// must therefore never change: a golden test pins it.
package revision

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

const hexLength = 20

// Content is everything that a revision depends on.
type Content struct {
	Chart            string
	Version          string
	ReleaseName      string
	ReleaseNamespace string
	Values           map[string]any
	// Patches is a digest of the patches. It is empty if there are none.
	Patches string
}

// Of returns the revision of c. It fails only on values that JSON cannot hold, such as NaN.
func Of(c Content) (appv1.Revision, error) {
	values := c.Values
	if values == nil {
		values = map[string]any{}
	}
	sum := sha256.New()
	// encoding/json sorts map keys, which makes the encoding canonical.
	fields := []any{c.Chart, CanonicalVersion(c.Version), c.ReleaseName, c.ReleaseNamespace, values}
	if c.Patches != "" {
		fields = append(fields, c.Patches)
	}
	if err := json.NewEncoder(sum).Encode(fields); err != nil {
		return "", fmt.Errorf("hashing the revision: %w", err)
	}
	return appv1.Revision(hex.EncodeToString(sum.Sum(nil))[:hexLength]), nil
}

// CanonicalVersion gives all spellings of a version one form, so that v1.2.3 equals 1.2.3.
// Build metadata is kept: two builds are two charts.
func CanonicalVersion(version string) string {
	if v, err := semver.NewVersion(version); err == nil {
		return v.String()
	}
	return strings.TrimPrefix(version, "v")
}
