package judge

import (
	"fmt"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/ext"
	lru "github.com/hashicorp/golang-lru/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// Validate returns an error that names the first expression which does not compile, and the position in it.
func Validate(checks []appv1.HealthCheck) error {
	for i, check := range checks {
		if err := compiledOf(check.Current).err; err != nil {
			return fmt.Errorf("healthChecks[%d].current: %w", i, err)
		}
		if check.Failed == "" {
			continue
		}
		if err := compiledOf(check.Failed).err; err != nil {
			return fmt.Errorf("healthChecks[%d].failed: %w", i, err)
		}
	}
	return nil
}

// checkVerdict judges in Flux's order: a status of another generation says nothing, and failed comes before current.
func checkVerdict(check *appv1.HealthCheck, u *unstructured.Unstructured) (problem string, failed bool) {
	if observed, ok := field[any](u.Object, "status", "observedGeneration").(int64); ok && u.GetGeneration() != 0 && observed != u.GetGeneration() {
		return fmt.Sprintf("is not ready: its status is of generation %d, not %d", observed, u.GetGeneration()), false
	}
	if check.Failed != "" {
		if failed, err := evaluate(check.Failed, u); err != nil {
			return "is not ready: its health check's failed cannot be evaluated: " + oneLine(err.Error()), false
		} else if failed {
			return "failed by its health check: " + oneLine(check.Failed), true
		}
	}
	if current, err := evaluate(check.Current, u); err != nil {
		return "is not ready: its health check cannot be evaluated: " + oneLine(err.Error()), false
	} else if !current {
		return "is not ready: its health check is false: " + oneLine(check.Current), false
	}
	return "", false
}

func evaluate(expression string, u *unstructured.Unstructured) (bool, error) {
	c := compiledOf(expression)
	if c.err != nil {
		return false, c.err
	}
	value, _, err := c.program.Eval(u.Object)
	if err != nil {
		return false, err
	}
	result, ok := value.(types.Bool)
	if !ok {
		return false, fmt.Errorf("it gives a %s, not a bool", value.Type().TypeName())
	}
	return bool(result), nil
}

type compiled struct {
	program cel.Program
	err     error
}

const cachedPrograms = 256

// Neither is made until there is an expression.
var (
	programs = sync.OnceValue(func() *lru.Cache[string, compiled] {
		cache, _ := lru.New[string, compiled](cachedPrograms) // It fails only on a size below 1.
		return cache
	})
	// environment has the libraries of Flux's.
	environment = sync.OnceValues(func() (*cel.Env, error) {
		return cel.NewEnv(append([]cel.EnvOption{
			cel.DefaultUTCTimeZone(true), cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(), ext.Strings(), ext.Sets(), ext.Encoders(),
		}, boundedStrings()...)...)
	})
)

func compiledOf(expression string) compiled {
	c, ok := programs().Get(expression)
	if !ok {
		c.program, c.err = compile(expression)
		programs().Add(expression, c)
	}
	return c
}

func compile(expression string) (cel.Program, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	parsed, issues := env.Parse(expression)
	if issues.Err() != nil {
		return nil, firstOf(issues)
	}
	if err := checkTypes(env, parsed, expression); err != nil {
		return nil, err
	}
	return env.Program(parsed, cel.CostTracking(bySize{}), cel.CostLimit(costLimit))
}

// checkTypes finds what would fail for every object, such as an unknown function. Any name may be a top-level field.
func checkTypes(env *cel.Env, parsed *cel.Ast, expression string) error {
	var variables []cel.EnvOption
	for _, name := range ast.MatchDescendants(ast.NavigateAST(parsed.NativeRep()), ast.KindMatcher(ast.IdentKind)) {
		if name.AsIdent() == "type" {
			return nil // A Secret has such a field, and the checker would take it for CEL's own.
		}
		if _, builtIn := env.CELTypeProvider().FindIdent(name.AsIdent()); !builtIn {
			variables = append(variables, cel.Variable(name.AsIdent(), cel.DynType))
		}
	}
	declared, err := env.Extend(variables...)
	if err != nil {
		return err
	}
	checked, issues := declared.Compile(expression)
	if issues.Err() != nil {
		return firstOf(issues)
	}
	if result := checked.OutputType(); !result.IsAssignableType(cel.BoolType) {
		return fmt.Errorf("line 1, column 1: it gives a %s, not a bool", result)
	}
	return nil
}

func firstOf(issues *cel.Issues) error {
	first := issues.Errors()[0]
	return fmt.Errorf("line %d, column %d: %s", max(first.Location.Line(), 1), max(first.Location.Column(), 0)+1, oneLine(first.Message))
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
