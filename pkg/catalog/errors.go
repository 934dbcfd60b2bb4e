package catalog

import (
	"errors"
	"fmt"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// Error says why there is no chart. It holds no credentials, and no part of a server's error page.
type Error struct {
	// Reason is ReasonFailed if the repository gave no usable answer, and ReasonInvalid if it said that
	// the chart is not there, or if the request or the answer was refused.
	Reason appv1.Reason
	// State is the app platform's word for the failure.
	State   appv1.ReleaseState
	Message string
	// Object is the Catalog, if the failure is that of its repositories.
	Object appv1.ObjectReference
}

func (e *Error) Error() string { return e.Message }

func down(state appv1.ReleaseState, format string, args ...any) *Error {
	return &Error{Reason: appv1.ReasonFailed, State: state, Message: fmt.Sprintf(format, args...)}
}

func invalid(state appv1.ReleaseState, format string, args ...any) *Error {
	return &Error{Reason: appv1.ReasonInvalid, State: state, Message: fmt.Sprintf(format, args...)}
}

// asError returns err's *Error. Any other error is trouble with the repository.
func asError(err error, state appv1.ReleaseState) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return down(state, "%s", describe(err))
}

// within returns err with what was being done put before its message.
func within(what string, err error, state appv1.ReleaseState) *Error {
	wrapped := *asError(err, state)
	wrapped.Message = what + ": " + wrapped.Message
	return &wrapped
}

func isDown(err error) bool {
	known, ok := errors.AsType[*Error](err)
	return ok && known.Reason == appv1.ReasonFailed
}

func isMissing(err error) bool {
	known, ok := errors.AsType[*Error](err)
	return ok && (known.State == appv1.ReleaseAppNotFound || known.State == appv1.ReleaseAppVersionNotFound ||
		known.State == appv1.ReleaseCatalogEmpty)
}
