package target

import (
	"io"
	"net/http"
)

// maxFrame is HTTP/2's default. An API server accepts frames of 256 KiB or more.
const maxFrame = 16 << 10

// smallFrames sends the body of a request in small pieces. An HTTP/2 connection keeps a buffer the size of the
// largest frame that it ever sent, so one Helm record would cost that much memory per cluster for good.
type smallFrames struct{ next http.RoundTripper }

func (s smallFrames) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.ContentLength > maxFrame {
		req = req.Clone(req.Context())
		req.Body = smallReads{req.Body}
	}
	return s.next.RoundTrip(req)
}

// WrappedRoundTripper lets client-go find the connections to close.
func (s smallFrames) WrappedRoundTripper() http.RoundTripper { return s.next }

type smallReads struct{ io.ReadCloser }

func (s smallReads) Read(p []byte) (int, error) { return s.ReadCloser.Read(p[:min(len(p), maxFrame)]) }
