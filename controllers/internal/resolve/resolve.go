// Package resolve turns an App into a revision, and freezes that revision's values until it is no longer needed.
package resolve

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/sources"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/judge"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/memory"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/pkg/backend"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/values"
)

// ErrStale says that an input differs on the API server from what the cache shows. Its watch will enqueue the App.
var ErrStale = errors.New("the cache of inputs is behind")

// Resolver resolves Apps.
type Resolver struct {
	delivery.Settings
	// Namespaces are those that are watched, or nil for all.
	Namespaces []string
	Backends   map[appv1.Backend]backend.Backend
	Inputs     *sources.Cache
	Charts     *catalog.Cache
	// Live reads from the API server, not a cache.
	Live   client.Reader
	Writer client.Writer
	Reads  *memory.Budget
}

// Memory is what the Resolver keeps of one App. Only one call at a time may use it.
type Memory struct {
	// awaited is the digest of the last inputs that lacked an object which the API server had.
	awaited string
	// stored are snapshots that the cache may not show yet, and kept is what they were last pruned to.
	stored []appv1.Revision
	kept   *delivery.Snapshots
}

// Problem is an error that is the App's to fix or wait out.
type Problem struct {
	appv1.Problem
	// State is the value for status.release.status.
	State        appv1.ReleaseState
	InRepository bool
}

func (p *Problem) Error() string { return p.Message }

func newProblem(reason appv1.Reason, state appv1.ReleaseState, message string, object appv1.ObjectReference) *Problem {
	return &Problem{Problem: appv1.Problem{Reason: reason, Message: message, Object: object}, State: state}
}

// ProblemIn returns the Problem that an error stands for, or nil.
func ProblemIn(err error) *Problem {
	if e, ok := errors.AsType[*values.Error](err); ok {
		return newProblem(appv1.ReasonInvalid, e.State, e.Message, e.Object)
	}
	if e, ok := errors.AsType[*catalog.Error](err); ok {
		return &Problem{appv1.Problem{Reason: e.Reason, Message: e.Message, Object: e.Object}, e.State, true}
	}
	e, _ := errors.AsType[*Problem](err)
	return e
}

// Resolve resolves the App from these inputs, and stores its values. seen is nil unless the release has just been
// read. What is wrong with the App or its inputs is no error, but the resolution's Problem.
func (r *Resolver) Resolve(ctx context.Context, m *Memory, app *appv1.App, set inputs.Set, seen *delivery.Observation) (*delivery.Resolution, error) {
	resolved := &delivery.Resolution{Generation: app.Generation, Inputs: set.Digest}
	if ordered.Is(app) {
		r.resolveHelmRelease(app, seen, resolved)
		return resolved, nil
	}
	ctx, done := r.Reads.With(ctx, r.Turn(app))
	defer done()
	err := r.resolve(ctx, m, app, set, seen, resolved)
	if p := ProblemIn(err); p != nil {
		p.Message, err = resolved.Redactor.Redact(p.Message), nil
		resolved.Revision, resolved.Chart, resolved.Warnings = "", nil, nil
		resolved.Problem, resolved.State, resolved.InRepository = &p.Problem, p.State, p.InRepository
	}
	return resolved, err
}

func (r *Resolver) resolve(ctx context.Context, m *Memory, app *appv1.App, set inputs.Set, seen *delivery.Observation, into *delivery.Resolution) error {
	if strings.TrimSpace(app.Spec.Version) == "" {
		return newProblem(appv1.ReasonInvalid, appv1.ReleaseAppVersionNotFound, "spec.version is empty: set a chart version or a range", appv1.ObjectReference{})
	}
	if err := judge.Validate(app.Spec.HealthChecks); err != nil {
		return newProblem(appv1.ReasonInvalid, "", "spec."+err.Error(), appv1.ObjectReference{})
	}
	if set.Problem != nil {
		return r.inputProblem(ctx, m, app, set)
	}
	merged, source, err := r.readInputs(ctx, app, set)
	if err != nil {
		return err
	}
	into.Redactor = merged.Redactor
	if err := r.pinChart(ctx, app, source, merged, seen, into); err != nil {
		return err
	}
	switch {
	case !r.AdoptOnly:
		return r.storeSnapshot(ctx, m, app, into.Revision, merged)
	case seen.Known():
		if err := reparse(ctx, merged); err != nil {
			return err
		}
		into.Differences = differences(seen.Running, into, merged.Values)
	default:
		into.Differences = app.Status.Resolution.Differences
	}
	return nil
}

func (r *Resolver) inputProblem(ctx context.Context, m *Memory, app *appv1.App, set inputs.Set) error {
	p := newProblem(appv1.ReasonInvalid, set.Problem.State, set.Problem.Message, set.Problem.Object.Reference())
	if p.Missing = set.Problem.Content; !set.Problem.Missing {
		return p
	}
	// An object that was created before the App may reach its cache later. That is no cause for a Warning.
	if m.awaited != set.Digest {
		memory.Admit(ctx)
		live := kube.NewInputs(ctx, r.Live, r.Namespaces)
		if inputs.Of(app, r.Trust, live).Digest != set.Digest && live.Err == nil {
			m.awaited = set.Digest
			return ErrStale
		}
	}
	p.Message += r.confinement()
	return p
}

// confinement is what to add to a message about an object that was not found.
func (r *Resolver) confinement() string {
	if r.Namespaces == nil {
		return ""
	}
	return " (Strata reads only the namespaces " + strings.Join(r.Namespaces, ", ") + ")"
}

// readInputs reads the data of the very versions that were digested.
func (r *Resolver) readInputs(ctx context.Context, app *appv1.App, set inputs.Set) (*values.Merged, catalog.Source, error) {
	memory.Admit(ctx)
	source := catalog.Source{Catalog: set.Catalog}
	if set.Credentials != nil {
		var secret corev1.Secret
		if err := r.readVersion(ctx, *set.Credentials, &secret); err != nil {
			return nil, source, err
		}
		source.Secret = secret.Data
	}
	merged, err := r.merge(ctx, set.Values, app.Spec.Values)
	return merged, source, err
}

// readVersion refuses any other version than the digested one. The digest would otherwise vouch for values
// that it does not describe.
func (r *Resolver) readVersion(ctx context.Context, object inputs.Object, into client.Object) error {
	err := r.Live.Get(ctx, object.Key.Object(), into)
	switch {
	case apierrors.IsNotFound(err), err == nil && kube.VersionOf(into) != object.Version:
		return ErrStale
	case apierrors.IsForbidden(err):
		message := fmt.Sprintf("Strata may not read %s: %v", object.Key, err)
		return newProblem(appv1.ReasonFailed, inputs.MergeFailed(object.Key.Kind), message, appv1.ObjectReference{})
	case err != nil:
		return fmt.Errorf("reading %s: %w", object.Key, err)
	}
	return nil
}
