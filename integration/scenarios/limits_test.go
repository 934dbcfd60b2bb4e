package scenarios

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	. "strata.dev/strata/integration/internal/harness"
)

func TestOversizedInputIsRefused(t *testing.T) {
	suite.Run(t, func(s *Scenario) {
		hugeIndex := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(129<<20))
		}))
		s.T.Cleanup(hugeIndex.Close)
		aliases := "a: &a " + strings.Repeat("x", 300_000) + "\nb: [" + strings.Repeat("*a,", 10_000) + "]\n"
		bombed := s.NewRepository()
		bombed.SetFile("index.yaml", []byte(aliases))
		s.Repository.Add(workloadAt("3.0.0"), workloadAt("4.0.0").With("values.yaml", aliases),
			workloadAt("5.0.0").With("zeros", strings.Repeat("\x00", 101<<20)))
		s.Repository.SetFile(ChartName+"-3.0.0.tgz", make([]byte, 21<<20))
		half := strings.Repeat("x", 600_000)
		first, second, bomb := s.ConfigMap("first", "a: "+half), s.Secret("second", "b: "+half), s.ConfigMap("bomb", aliases)
		s.Create(s.Catalog("huge", hugeIndex.URL), s.Catalog("bombed", bombed.URL), first, second, bomb)

		refused := map[*appv1.App]string{
			s.App("index", Core, FromCatalog("huge")):                    "128 MiB",
			s.App("index-aliases", Core, FromCatalog("bombed")):          "aliases",
			s.App("archive", Core, Version("3.0.0")):                     "20 MiB",
			s.App("chart-aliases", Core, Version("4.0.0")):               "aliases",
			s.App("unpacked", Core, Version("5.0.0")):                    "100 MiB",
			s.App("values", Core, UserConfig(first), UserConfig(second)): "1 MiB",
			s.App("values-aliases", Core, UserConfig(bomb)):              "aliases",
		}
		for app := range refused {
			s.Create(app)
		}
		for app, limit := range refused {
			s.AwaitApp(app, HaveReason(appv1.ReasonInvalid, "too large", limit))
		}
		s.ExpectUntouched(Start)

		// Values just within the limit fit their snapshot and their release.
		largest := s.ConfigMap("largest", "a: "+strings.Repeat("x", 1<<20-len(`{"a":""}`)-len("values")))
		s.Create(largest, s.App("largest", Core, UserConfig(largest)))
		s.AwaitDeployed("largest")
	}, OwnController(), Only(appv1.BackendHelm))
}
