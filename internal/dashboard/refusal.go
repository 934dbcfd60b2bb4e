package dashboard

import (
	"encoding/json"
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

var (
	errNoToken      = errors.New("this dashboard needs your Kubernetes bearer token")
	errBadNamespace = errors.New("that is not the name of a namespace")
	errBusy         = errors.New("this dashboard has too many viewers; try again later")
)

// reason is what a viewer who is refused can mend.
type reason string

const (
	noToken        reason = "NoToken"
	badCredentials reason = "BadCredentials"
	noNamespace    reason = "NoNamespace"
	badNamespace   reason = "BadNamespace"
	forbidden      reason = "Forbidden"
)

// refusal is the body of a response that is no stream.
type refusal struct {
	Error string `json:"error"`
	// Reason is empty if asking again may help.
	Reason    reason `json:"reason,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// TakesToken is set if another token could help.
	TakesToken bool `json:"takesToken"`
}

func (s *server) refuse(w http.ResponseWriter, err error, namespace string) {
	status, why := classify(err, namespace)
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(refusal{err.Error(), why, namespace, s.ForwardToken}) // Nobody is left to tell.
}

func classify(err error, namespace string) (status int, why reason) {
	switch {
	case errors.Is(err, errNoToken):
		return http.StatusUnauthorized, noToken
	case apierrors.IsUnauthorized(err):
		return http.StatusUnauthorized, badCredentials
	case apierrors.IsForbidden(err) && namespace == "":
		return http.StatusForbidden, noNamespace
	case apierrors.IsForbidden(err):
		return http.StatusForbidden, forbidden
	case errors.Is(err, errBadNamespace):
		return http.StatusBadRequest, badNamespace
	case errors.Is(err, errBusy):
		return http.StatusServiceUnavailable, ""
	}
	return http.StatusBadGateway, ""
}
