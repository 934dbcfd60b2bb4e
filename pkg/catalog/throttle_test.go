package catalog

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

func TestRetryAfterIsObeyed(t *testing.T) {
	for name, tc := range map[string]struct {
		status     int
		retryAfter string
		locate     func(address string) Source
	}{
		"index":    {http.StatusTooManyRequests, "3600", func(a string) Source { return sourceOf(a) }},
		"date":     {http.StatusServiceUnavailable, time.Now().Add(never).UTC().Format(http.TimeFormat), func(a string) Source { return sourceOf(a) }},
		"archive":  {http.StatusForbidden, "3600", func(a string) Source { return sourceOf(a).withoutIndex() }},
		"registry": {http.StatusTooManyRequests, "3600", func(a string) Source { return sourceOf(asRegistry(a)) }},
	} {
		t.Run(name, func(t *testing.T) {
			g, c := NewWithT(t), testCache()
			var requests atomic.Int32
			source := tc.locate(serve(t, func(w http.ResponseWriter, _ *http.Request) {
				requests.Add(1)
				w.Header().Set("Retry-After", tc.retryAfter)
				w.WriteHeader(tc.status)
			}))
			first := getError(t, c, source, "1.0.0")
			g.Expect(first).To(And(HaveField("Reason", appv1.ReasonFailed), MatchError(ContainSubstring(fmt.Sprint(tc.status, " ", http.StatusText(tc.status))))))
			g.Expect(getError(t, c, source, "1.0.0")).To(Equal(first))
			_, _, err := c.Refresh(t.Context(), source, "db", "2.0.0")
			g.Expect(err).To(HaveOccurred())
			g.Expect(requests.Load()).To(BeEquivalentTo(1))
		})
	}
}

func TestRetryAfterEndsAndConcernsOneHost(t *testing.T) {
	for header, wait := range map[string]time.Duration{
		"3600": time.Hour, "99999999999999999999": maxRetryAfter,
		// The clock of a synctest begins at midnight.
		"Sat, 01 Jan 2000 00:10:00 GMT": 10 * time.Minute,
		"Fri, 31 Dec 1999 00:00:00 GMT": 0, "": 0, "-1": 0, "soon": 0,
	} {
		synctest.Test(t, func(t *testing.T) {
			g := NewWithT(t)
			var sent bool
			transport := obeyRetryAfter(roundTripper(func(*http.Request) (*http.Response, error) {
				sent = true
				return &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {header}}, Body: http.NoBody}, nil
			}))
			asks := func(address string) bool {
				sent = false
				_, _ = transport.RoundTrip(httptest.NewRequestWithContext(t.Context(), http.MethodGet, address, nil))
				return sent
			}
			g.Expect(asks("https://a.example")).To(BeTrue())
			g.Expect(asks("https://b.example")).To(BeTrue())
			if wait > 0 {
				time.Sleep(wait - time.Second)
				g.Expect(asks("https://a.example")).To(BeFalse(), header)
				time.Sleep(time.Second)
			}
			g.Expect(asks("https://a.example")).To(BeTrue(), header)
		})
	}
}
