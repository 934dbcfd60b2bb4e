package target

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// UnreachableError says that a cluster gave no answer, or did not accept the credentials.
type UnreachableError struct {
	Err error
}

func (e *UnreachableError) Error() string {
	// A socket's error names the local port, which would make every attempt's message a new one.
	if op := (*net.OpError)(nil); errors.As(e.Err, &op) && op.Source != nil {
		return fmt.Sprintf("the cluster is unreachable: %s %s: %v", op.Op, op.Addr, op.Err)
	}
	return "the cluster is unreachable: " + e.Err.Error()
}

func (e *UnreachableError) Unwrap() error { return e.Err }

// IsUnreachable reports whether err comes from a cluster that gave no answer, or did not accept the credentials.
func IsUnreachable(err error) bool {
	var unreachable *UnreachableError
	return errors.As(err, &unreachable) || apierrors.IsUnauthorized(err)
}

// The API server names the missing permission only in its message, and Helm passes some errors on as text.
var (
	denial = regexp.MustCompile(
		`User "([^"]+)" cannot (\w+) resource "([^"]+)" in API group "([^"]*)"(?: in the namespace "([^"]+)")?`)
	escalation = regexp.MustCompile(`user "([^"]+)" \(groups=.*\) is attempting to grant RBAC permissions not currently held`)
)

type explained struct {
	advice string
	err    error
}

func (e *explained) Error() string { return e.advice + ": " + e.err.Error() }
func (e *explained) Unwrap() error { return e.err }

// Explain puts the permissions to grant in front of an error that holds a refusal by RBAC.
// It returns other errors, and those that it has explained before, as they are.
func Explain(err error) error {
	if done := (*explained)(nil); err == nil || errors.As(err, &done) {
		return err
	}
	var advice []string
	for _, m := range denial.FindAllStringSubmatch(err.Error(), -1) {
		user, verb, resource, group, namespace := m[1], m[2], m[3], m[4], m[5]
		if group != "" {
			resource += "." + group
		}
		scope := "cluster-wide"
		if namespace != "" {
			scope = "in namespace " + namespace
		}
		advice = append(advice, fmt.Sprintf("grant %s the permission to %s %s %s", subject(user), verb, resource, scope))
	}
	for _, m := range escalation.FindAllStringSubmatch(err.Error(), -1) {
		advice = append(advice, fmt.Sprintf("grant %s the permissions that the chart's roles give to others", subject(m[1])))
	}
	if len(advice) == 0 {
		return err
	}
	slices.Sort(advice)
	return &explained{advice: strings.Join(slices.Compact(advice), "; "), err: err}
}

func subject(user string) string {
	if account, ok := strings.CutPrefix(user, "system:serviceaccount:"); ok {
		return "the service account " + strings.Replace(account, ":", "/", 1)
	}
	return "the user " + user
}
