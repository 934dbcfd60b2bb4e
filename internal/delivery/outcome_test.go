package delivery

import (
	"testing"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

func TestOnlyARepeatedWarningIsDropped(t *testing.T) {
	timeout := appv1.Warning{Reason: appv1.WarningBackendLimit, Message: "a timeout"}
	floats := appv1.Warning{Reason: appv1.WarningBackendLimit, Message: "floats"}
	kept := appv1.Warning{Reason: appv1.WarningObjectKept, Object: appv1.ObjectReference{Kind: "Namespace", Name: "shop"}, Message: "it holds a"}
	keptAgain := kept
	keptAgain.Message = "it holds b"

	stored := withWarnings([]appv1.Warning{timeout, kept}, []appv1.Warning{timeout, floats, keptAgain})
	NewWithT(t).Expect(stored).To(Equal([]appv1.Warning{timeout, kept, floats}))
}
