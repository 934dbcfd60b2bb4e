package deployer

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/sources"
	"strata.dev/strata/pkg/catalog"
	"strata.dev/strata/pkg/inputs"
	"strata.dev/strata/pkg/values"
)

// resolver is an actor's memory of resolving its App.
type resolver struct {
	resolved *resolution
	// resolveAt is when to resolve again though nothing has changed. Zero is never.
	resolveAt time.Time
	problems  backoff
	// doubted is the digest of the last inputs that lacked an object which the API server had.
	doubted string
}

// resolution is what an App resolved to, at one generation and with one set of inputs.
type resolution struct {
	generation int64
	inputs     string

	revision appv1.Revision
	chart    *appv1.Chart
	// problem, if set, says why there is no revision, and state is the app platform's word for it.
	problem *appv1.Problem
	state   appv1.ReleaseState

	differences []string
	// redactor is nil if the resolution was taken from the status.
	redactor *values.Redactor
}

// problem is an error that is the App's to mend or wait out.
type problem struct {
	appv1.Problem
	state appv1.ReleaseState
}

func (e *problem) Error() string { return e.Message }

func newProblem(reason appv1.Reason, state appv1.ReleaseState, message string) *problem {
	return &problem{appv1.Problem{Reason: reason, Message: message}, state}
}

// problemIn returns the problem that an error stands for, or nil.
func problemIn(err error) *problem {
	if e, ok := errors.AsType[*values.Error](err); ok {
		return newProblem(appv1.ReasonInvalid, e.State, e.Message)
	}
	if e, ok := errors.AsType[*catalog.Error](err); ok {
		return newProblem(e.Reason, e.State, e.Message)
	}
	e, _ := errors.AsType[*problem](err)
	return e
}

func isRange(app *appv1.App) bool { return catalog.IsRange(app.Spec.Version) }

// recalled returns the resolution in the App's status if resolving again could only repeat it. That spares a
// restart from reading every App's values and chart.
func recalled(app *appv1.App, digest string) *resolution {
	s := &app.Status
	if s.ObservedGeneration != app.Generation || s.Resolution.Inputs != digest || s.DesiredRevision == "" ||
		s.Resolution.Chart == nil || s.Resolution.AdoptOnly || isRange(app) {
		return nil
	}
	return &resolution{generation: app.Generation, inputs: digest, revision: s.DesiredRevision, chart: s.Resolution.Chart}
}

func (p *pass) resolveIfDue(ctx context.Context, at site, set inputs.Set) error {
	if p.resolved == nil && !p.AdoptOnly {
		p.resolved = recalled(p.app, set.Digest)
	}
	changed := p.resolved == nil || p.resolved.generation != p.app.Generation || p.resolved.inputs != set.Digest
	// Differences need the values of both sides at once.
	compare := p.AdoptOnly && p.sighting != nil
	if changed || compare || !p.resolveAt.IsZero() && !time.Now().Before(p.resolveAt) {
		r := &resolution{generation: p.app.Generation, inputs: set.Digest}
		err := p.resolve(ctx, r, at, set)
		if p.waiting.Err() != nil {
			return errOutdated
		}
		if found := problemIn(err); found != nil {
			r.revision, r.chart, r.problem, r.state = "", nil, &found.Problem, found.state
			r.problem.Message = r.redactor.Redact(r.problem.Message)
		} else if err != nil {
			return err
		}
		// The edit may be what a failed delivery lacked: a right, a longer timeout, a repository's password.
		if changed && p.resolved != nil && r.revision == p.app.Status.AdmittedRevision {
			p.attempts.reset()
		}
		p.resolved = r
		p.scheduleResolution(err, changed)
	}
	p.wakeAt(p.resolveAt)
	return nil
}

func (p *pass) scheduleResolution(err error, changed bool) {
	now := time.Now()
	if changed || err == nil {
		p.problems.reset()
	}
	_, inRepository := errors.AsType[*catalog.Error](err)
	switch {
	// Any other problem lies in objects that are watched.
	case err != nil && (inRepository || p.resolved.problem.Reason == appv1.ReasonFailed):
		p.problems.fail(now, min(repositoryBackoff, p.CatalogInterval))
		p.resolveAt = p.problems.until
	// All Apps look at the same moment, so that versions published together settle together.
	case err == nil && isRange(p.app):
		p.resolveAt = now.Truncate(p.CatalogInterval).Add(p.CatalogInterval)
	default:
		p.resolveAt = time.Time{}
	}
}

// resolve fills in the resolution, and stores its values.
func (p *pass) resolve(ctx context.Context, r *resolution, at site, set inputs.Set) error {
	if strings.TrimSpace(p.app.Spec.Version) == "" {
		return newProblem(appv1.ReasonInvalid, appv1.ReleaseAppVersionNotFound, "spec.version is empty: set a chart version or a range")
	}
	if set.Problem != nil {
		return p.inputProblem(ctx, set)
	}
	merged, source, err := p.readInputs(ctx, set)
	if err != nil {
		return err
	}
	r.redactor = merged.Redactor
	if r.chart, r.revision, err = p.pinChart(source, at, merged); err != nil {
		return err
	}
	if p.AdoptOnly {
		r.differences = p.differences(r.chart, merged)
		return nil
	}
	defer p.computing.acquire(ctx)()
	return p.storeSnapshot(ctx, r.revision, merged)
}

// inputProblem returns the problem with the App's inputs.
func (p *pass) inputProblem(ctx context.Context, set inputs.Set) error {
	message := set.Problem.Message
	if !set.Problem.Missing {
		return newProblem(appv1.ReasonInvalid, set.Problem.State, message)
	}
	// An object that was created before the App may reach its cache later. That is no cause for a Warning.
	if p.doubted != set.Digest {
		defer p.computing.acquire(ctx)()
		live := sources.NewLive(ctx, p.live, p.Namespaces)
		if inputs.Of(p.app, p.Trust, live).Digest != set.Digest && live.Err() == nil {
			p.doubted = set.Digest
			return errOutdated
		}
	}
	if p.Namespaces != nil {
		message += " (Strata reads only the namespaces " + strings.Join(p.Namespaces, ", ") + ")"
	}
	return newProblem(appv1.ReasonInvalid, set.Problem.State, message)
}

// readInputs reads the data of the very versions that were digested.
func (p *pass) readInputs(ctx context.Context, set inputs.Set) (*values.Merged, catalog.Source, error) {
	defer p.computing.acquire(ctx)()
	source := catalog.Source{Catalog: set.Catalog}
	if set.Credentials != nil {
		var secret corev1.Secret
		if err := p.readVersion(ctx, *set.Credentials, &secret); err != nil {
			return nil, source, err
		}
		source.Secret = secret.Data
	}
	all := make([]values.Source, 0, len(set.Values)+1)
	for _, object := range set.Values {
		read, err := p.readValues(ctx, object)
		if err != nil {
			return nil, source, err
		}
		all = append(all, read)
	}
	if inline := p.app.Spec.Values; inline != nil {
		all = append(all, values.FromInline(inline.Raw))
	}
	merged, err := values.Merge(all)
	return merged, source, err
}

func (p *pass) readValues(ctx context.Context, object inputs.Object) (values.Source, error) {
	if object.Key.Kind == inputs.KindSecret {
		var secret corev1.Secret
		err := p.readVersion(ctx, object, &secret)
		return values.FromSecret(&secret), err
	}
	var configMap corev1.ConfigMap
	err := p.readVersion(ctx, object, &configMap)
	return values.FromConfigMap(&configMap), err
}

// readVersion refuses any other version than the digested one. The digest would otherwise vouch for values
// that it does not describe.
func (p *pass) readVersion(ctx context.Context, object inputs.Object, into client.Object) error {
	err := p.live.Get(ctx, object.Key.Object(), into)
	switch {
	case apierrors.IsNotFound(err), err == nil && sources.VersionOf(into) != object.Version:
		return errOutdated
	case apierrors.IsForbidden(err):
		return newProblem(appv1.ReasonFailed, inputs.MergeFailed(object.Key.Kind), fmt.Sprintf("Strata may not read %s: %v", object.Key, err))
	case err != nil:
		return fmt.Errorf("reading %s: %w", object.Key, err)
	}
	return nil
}
