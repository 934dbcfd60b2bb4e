package catalog

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/internal/safeyaml"
)

const (
	connectTimeout = 10 * time.Second
	userAgent      = "strata"
)

// newClient returns a client with connections of its own. It adds no credentials.
func newClient(ring *keyring, silence time.Duration) *http.Client {
	return &http.Client{Transport: obeyRetryAfter(&watchdog{silence: silence, next: &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:        &tls.Config{RootCAs: ring.roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:    connectTimeout,
		IdleConnTimeout:        30 * time.Second,
		MaxIdleConnsPerHost:    8,
		MaxResponseHeaderBytes: 256 << 10,
	}})}
}

// watchdog ends a request when the server has sent nothing for a while, however long the whole download takes.
type watchdog struct {
	silence time.Duration
	next    http.RoundTripper
}

func (w *watchdog) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(w.silence, func() { cancel(fmt.Errorf("no answer for %s", w.silence)) })
	request = request.Clone(ctx)
	request.Header.Set("User-Agent", userAgent)
	// After a redirect the Referer would hand a token in the repository's URL to another host.
	request.Header.Del("Referer")
	response, err := w.next.RoundTrip(request)
	timer.Stop()
	if err != nil {
		cancel(nil)
		return nil, err
	}
	response.Body = &watchedBody{ReadCloser: response.Body, timer: timer, silence: w.silence, cancel: cancel}
	return response, nil
}

type watchedBody struct {
	io.ReadCloser
	timer   *time.Timer
	silence time.Duration
	cancel  context.CancelCauseFunc
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.silence)
	defer b.timer.Stop()
	return b.ReadCloser.Read(p)
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// validator identifies what a URL served, so that it is not downloaded or parsed again.
type validator struct {
	etag   string
	sha256 [32]byte
}

var (
	errNotModified = errors.New("not modified")
	errNotFound    = errors.New("404 Not Found")
)

// asStored keeps net/http from unzipping an archive, whose own compression some servers report as its Content-Encoding.
func asStored() http.Header { return http.Header{"Accept-Encoding": {"identity"}} }

// download copies what address serves to sink, and returns its ETag. More than limit bytes are refused.
func (m *mirror) download(ctx context.Context, address *url.URL, header http.Header, etag string, limit int, sink io.Writer) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return "", err
	}
	maps.Copy(request.Header, header)
	if etag != "" {
		request.Header.Set("If-None-Match", etag)
	}
	// The login is chosen per hop. On a redirect net/http would keep it for other ports and for subdomains.
	client := http.Client{Transport: roundTripper(func(hop *http.Request) (*http.Response, error) {
		if found, ok := m.keyring.logins[origin(hop.URL)]; ok {
			hop = hop.Clone(hop.Context())
			hop.SetBasicAuth(found.username, found.password)
		}
		return m.client.Transport.RoundTrip(hop)
	})}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()

	switch status := response.StatusCode; {
	case status == http.StatusNotModified && etag != "":
		return etag, errNotModified
	case status == http.StatusNotFound:
		return "", errNotFound
	case status != http.StatusOK:
		return "", m.statusError(status, response.Request.URL)
	case response.ContentLength > int64(limit):
		return "", tooLarge(limit)
	}
	if n, err := io.Copy(sink, io.LimitReader(response.Body, int64(limit)+1)); err != nil {
		return "", err
	} else if n > int64(limit) {
		return "", tooLarge(limit)
	}
	return response.Header.Get("ETag"), nil
}

func tooLarge(limit int) *Error {
	return invalid(appv1.ReleaseChartPullFailed, "it is too large: the limit is %s", safeyaml.Size(limit))
}

func (m *mirror) statusError(status int, from *url.URL) error {
	text := fmt.Sprintf("%d %s", status, http.StatusText(status))
	if status != http.StatusUnauthorized && status != http.StatusForbidden {
		return errors.New(text)
	}
	if _, sent := m.keyring.logins[origin(from)]; sent {
		return fmt.Errorf("%s: check the credentials of the Catalog's secretRef", text)
	}
	return fmt.Errorf("%s: the Catalog's secretRef has no credentials for %s", text, from.Host)
}

// describe says what went wrong with a request. It leaves out the URL, which may be signed, and whatever differs
// between tries, such as the local port or the time, which would change the App's status on every retry.
func describe(err error) string {
	if inner, ok := errors.AsType[*url.Error](err); ok {
		err = inner.Err
	}
	if inner, ok := errors.AsType[*net.DNSError](err); ok {
		if inner.IsNotFound {
			return "no such host: " + inner.Name
		}
		return "cannot look up " + inner.Name
	}
	if inner, ok := errors.AsType[*net.OpError](err); ok {
		err = inner.Err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
		return "the connection was closed"
	}
	if inner, ok := errors.AsType[x509.CertificateInvalidError](err); ok && inner.Reason == x509.Expired {
		return "its certificate has expired or is not yet valid"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return err.Error() + " (a private CA goes in ca.crt of the Catalog's secretRef)"
	}
	return fmt.Sprintf("%.300s", err.Error())
}

// display returns address without the parts that may hold credentials.
func display(address *url.URL) string {
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
}
