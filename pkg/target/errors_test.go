package target

import (
	"errors"
	"fmt"
	"net"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
)

func TestExplain(t *testing.T) {
	const denied = `User "system:serviceaccount:team:default" cannot patch resource "deployments" in API group "apps" in the namespace "web"`
	for message, advice := range map[string]string{
		denied:                   "grant the service account team/default the permission to patch deployments.apps in namespace web: ",
		denied + " && " + denied: "grant the service account team/default the permission to patch deployments.apps in namespace web: ",
		`User "admin" cannot create resource "namespaces" in API group "" at the cluster scope`:  "grant the user admin the permission to create namespaces cluster-wide: ",
		`user "admin" (groups=["a"]) is attempting to grant RBAC permissions not currently held`: "grant the user admin the permissions that the chart's roles give to others: ",
		`pods "web" is forbidden: exceeded quota`:                                                "",
	} {
		g := NewWithT(t)
		cause := errors.New(message)
		g.Expect(Explain(Explain(cause))).To(And(MatchError(advice+message), MatchError(cause)))
	}
	NewWithT(t).Expect(Explain(nil)).To(Succeed())
}

func TestUnreachableMessagesLeaveOutTheLocalPort(t *testing.T) {
	g := NewWithT(t)
	err := &UnreachableError{Err: &net.OpError{
		Op: "read", Net: "tcp", Source: &net.TCPAddr{Port: 54321}, Addr: &net.TCPAddr{Port: 6443}, Err: syscall.ECONNRESET,
	}}
	g.Expect(err.Error()).To(And(ContainSubstring("6443"), Not(ContainSubstring("54321"))))
	g.Expect(IsUnreachable(fmt.Errorf("installing: %w", err))).To(BeTrue())
	g.Expect(IsUnreachable(errors.New("other"))).To(BeFalse())
}
