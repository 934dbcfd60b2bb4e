package resolve

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/delivery"
	"strata.dev/strata/internal/frozen"
	"strata.dev/strata/pkg/backend"
)

func pin() *appv1.Chart { return &appv1.Chart{Name: "web", Version: "1.0.0"} }

func named(name string) *appv1.App {
	return &appv1.App{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: appv1.AppSpec{Name: name}}
}

func TestAKnownChartStandsInOnlyForAKnownRevision(t *testing.T) {
	values := map[string]any{"replicas": 2.0}
	at := types.NamespacedName{Namespace: "shop", Name: "web"}
	running, _ := revisionOf(pin(), at, values, "")
	for _, test := range []struct {
		name, chart, version string
		values               map[string]any
		known                bool
	}{
		{"same", "web", "1.0.0", values, true},
		{"another spelling", "web", "v1.0.0", values, true},
		{"a range that fits", "web", "^1.0.0", values, true},
		{"a range that does not", "web", "^2.0.0", values, false},
		{"another version", "web", "1.0.1", values, false},
		{"another chart", "api", "1.0.0", values, false},
		{"other values", "web", "1.0.0", nil, false},
	} {
		for status, app := range map[string]*appv1.App{"with a status": {Status: appv1.AppStatus{DesiredRevision: running, Resolution: appv1.Resolution{Chart: pin()}}}, "restored": {}} {
			t.Run(test.name+", "+status, func(t *testing.T) {
				app.Spec.Name, app.Spec.Version = test.chart, test.version
				_, revision := knownPin(app, deployed{running, "web", "1.0.0"}, at, test.values, "")
				NewWithT(t).Expect(revision == running).To(Equal(test.known))
			})
		}
	}
}

func TestAnotherChartsVersionIsNoFloor(t *testing.T) {
	g := NewWithT(t)
	g.Expect(floorOf(named("web"), deployed{chart: "web", version: "3.0.0"})).To(Equal("3.0.0"))
	g.Expect(floorOf(named("web"), deployed{chart: "api", version: "3.0.0"})).To(BeEmpty())
}

func TestDifferencesNameKeysAndNoValues(t *testing.T) {
	running := &backend.Running{Chart: "web", Version: "v0.9.0", Values: map[string]any{"password": "old", "same": true}}
	NewWithT(t).Expect(differences(running, &delivery.Resolution{Chart: pin()}, map[string]any{"password": "new", "same": true})).To(Equal(
		[]string{"version: v0.9.0, not 1.0.0", "values: password"}))
}

func TestLongNamesGiveDistinctValidSnapshots(t *testing.T) {
	g := NewWithT(t)
	long := strings.Repeat("a.", 126)
	one := frozen.Key(named(long+"a"), "0123456789abcdef0123")
	g.Expect(validation.IsDNS1123Subdomain(one.Name)).To(BeEmpty())
	g.Expect(frozen.Key(named(long+"b"), "0123456789abcdef0123")).NotTo(Equal(one))
}
