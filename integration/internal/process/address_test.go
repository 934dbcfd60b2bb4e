package process

import (
	"net"
	"runtime"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAnAddressIsGivenOutOnceAndStaysFreeToListenOn(t *testing.T) {
	g := NewWithT(t)
	address, err := FreeAddress()
	g.Expect(err).NotTo(HaveOccurred())
	runtime.GC()

	g.Expect(claim(address)).NotTo(Succeed())
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(listener.Close()).To(Succeed())
}
