package main

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheExampleComesUpInOrder(t *testing.T) {
	t.Parallel()
	d := demo{policies: true}
	NewWithT(t).Expect(d.run(t.Context())).To(Succeed())
}

func TestTheShopFailsWithoutThePolicies(t *testing.T) {
	t.Parallel()
	d := demo{policies: false}
	NewWithT(t).Expect(d.run(t.Context())).To(MatchError(ContainSubstring("before the CRD that it needs")))
}
