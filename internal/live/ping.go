package live

import (
	"context"
	"errors"
	"fmt"
	"time"

	"strata.dev/strata/internal/times"
)

const pingInterval, pingTimeout = 5 * time.Second, 10 * time.Second

// followServer notices an API server that hangs. To a watch, that looks like objects that do not change.
func (f *Feed) followServer(ctx context.Context) {
	for times.Sleep(ctx, pingInterval) {
		f.ping(ctx, pingTimeout)
	}
}

// ping takes any answer for a sign of life, a refusal too. Other errors are the watches' to report.
func (f *Feed) ping(ctx context.Context, timeout time.Duration) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := f.leases.Get().AbsPath("/version").Do(limited).Error()
	var silence error
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		silence = fmt.Errorf("the API server has not answered for %s", timeout)
	}
	if (silence == nil) != (f.silence == nil) {
		f.update(func() { f.silence = silence })
	}
}
