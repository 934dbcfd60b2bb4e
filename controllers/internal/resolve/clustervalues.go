package resolve

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/objects"
	"strata.dev/strata/pkg/inputs"
)

// BlameClusterValues adds to a violation of the chart's schema that the implied cluster values hold what is refused,
// if they do. Nothing in the App names them, so its owner would look in vain.
func (r *Resolver) BlameClusterValues(ctx context.Context, app *appv1.App, violation error) error {
	set := inputs.Of(app, r.Trust, r.Inputs)
	i := slices.IndexFunc(set.Values, func(o inputs.Object) bool { return o.Key == set.ClusterValues })
	if i < 0 {
		return violation
	}
	ctx, done := r.Reads.With(ctx, r.Turn(app))
	defer done()
	merged, err := r.merge(ctx, set.Values[i:i+1], nil)
	if err != nil {
		return violation
	}
	key := refusedKey(violation.Error(), merged.Values)
	if key == "" {
		return violation
	}
	return &objects.RefusedError{
		Refusal: appv1.Refusal{Reason: appv1.RefusalClusterValues, Object: set.ClusterValues.Reference()},
		Message: fmt.Sprintf("the chart's schema refuses %s, which comes from %s; to leave that out, set spec.clusterValues: false: %v",
			key, set.ClusterValues, violation),
	}
}

// Helm gives a schema's violations only as text, each with the JSON pointer of its value.
var (
	violationAt = regexp.MustCompile(`at '([^']*)': (.*)`)
	additional  = regexp.MustCompile(`^additional properties (.*) not allowed`)
	quoted      = regexp.MustCompile(`'([^']*)'`)
)

// refusedKey returns a key that the violations name and the values hold, or "".
func refusedKey(violations string, held map[string]any) string {
	for _, match := range violationAt.FindAllStringSubmatch(violations, -1) {
		at := strings.Split(match[1], "/")[1:]
		if names := additional.FindStringSubmatch(match[2]); names != nil {
			for _, name := range quoted.FindAllStringSubmatch(names[1], -1) {
				if key := append(slices.Clip(at), name[1]); holds(held, key) {
					return strings.Join(key, ".")
				}
			}
		} else if len(at) > 0 && holds(held, at) && !strings.HasPrefix(match[2], "missing propert") {
			return strings.Join(at, ".")
		}
	}
	return ""
}

func holds(table map[string]any, key []string) bool {
	value, found := table[key[0]]
	nested, isMap := value.(map[string]any)
	return found && (len(key) == 1 || !isMap || holds(nested, key[1:]))
}
