package live

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
)

func TestAServerThatHangsIsAnOutageUntilItAnswers(t *testing.T) {
	g := NewWithT(t)
	var answers atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !answers.Load() {
			<-r.Context().Done()
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	f := &Feed{config: &rest.Config{Host: server.URL}, changed: make(chan struct{})}
	g.Expect(f.connect()).To(Succeed())

	changed := f.Changed()
	f.ping(t.Context(), 10*time.Millisecond)
	g.Expect(f.Err()).To(MatchError(ContainSubstring("has not answered")))
	g.Expect(changed).To(BeClosed())
	answers.Store(true)
	f.ping(t.Context(), time.Minute)
	g.Expect(f.Err()).To(Succeed())
}
