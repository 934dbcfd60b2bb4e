package catalog

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	// maxRetryAfter is the window of Docker Hub's pull quota. It keeps a mistaken header from lasting until a restart.
	maxRetryAfter = 6 * time.Hour
	// maxThrottled bounds the hosts that one mirror's index and redirects lead to.
	maxThrottled = 32
)

// throttlingStatuses are those that servers send with a Retry-After to limit a client's rate.
var throttlingStatuses = []int{http.StatusTooManyRequests, http.StatusServiceUnavailable, http.StatusForbidden}

// throttled is a server's request to be left alone.
type throttled struct {
	status int
	until  time.Time
}

// Error leaves out the time, which would change the App's status with every such answer.
func (t throttled) Error() string {
	return fmt.Sprintf("%d %s: waiting for as long as its Retry-After asks", t.status, http.StatusText(t.status))
}

// obeyRetryAfter fails requests to a host, without sending them, until its Retry-After has passed.
func obeyRetryAfter(next http.RoundTripper) http.RoundTripper {
	hosts, _ := lru.New[string, throttled](maxThrottled) // New fails only on a size below 1.
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		host := origin(request.URL)
		if wait, _ := hosts.Get(host); time.Now().Before(wait.until) {
			return nil, wait
		}
		response, err := next.RoundTrip(request)
		if err != nil || !slices.Contains(throttlingStatuses, response.StatusCode) {
			return response, err
		}
		delay := retryAfter(response.Header.Get("Retry-After"))
		if delay <= 0 {
			return response, nil
		}
		_ = response.Body.Close()
		wait := throttled{response.StatusCode, time.Now().Add(min(delay, maxRetryAfter))}
		hosts.Add(host, wait)
		return nil, wait
	})
}

// retryAfter reads a number of seconds or a date. Anything else is no delay.
func retryAfter(header string) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseUint(header, 10, 32) // Too large a number gives the largest.
	return time.Duration(seconds) * time.Second
}
