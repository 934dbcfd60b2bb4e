package plan

import (
	"strconv"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/judge"
	"strata.dev/strata/internal/manifest"
)

// checkHealthChecks leaves an expression that is absent, or not a string, to the reader.
func checkHealthChecks(app manifest.App, problems *manifest.Problems) {
	if err := judge.Validate(app.Spec.HealthChecks); err != nil {
		if path := badExpression(app.Spec.HealthChecks); !app.Faulty(path...) {
			problems.Errorf(app.At(path...), "App %s: %v", app.Name, err)
		}
	}
}

// checkPolicy reports why a policy cannot be read, at the expression if one is at fault.
func checkPolicy(p manifest.Policy, err error, problems *manifest.Problems) {
	if err != nil {
		problems.Errorf(p.At(badExpression(p.Spec.HealthChecks)...), "%v", err)
	}
}

// badExpression returns the path of the first expression that does not compile, or else that of the spec.
func badExpression(checks []appv1.HealthCheck) []string {
	for i, check := range checks {
		if judge.Validate(checks[i:i+1]) == nil {
			continue
		}
		field := "current"
		if check.Failed = ""; judge.Validate([]appv1.HealthCheck{check}) == nil {
			field = "failed"
		}
		return []string{"spec", "healthChecks", strconv.Itoa(i), field}
	}
	return []string{"spec"}
}
