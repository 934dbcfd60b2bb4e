package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/go-logr/logr"
	"github.com/go-logr/zapr"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	formatJSON    = "json"
	formatConsole = "console"
)

// levels stops at debug: below it client-go logs the bodies of requests, Secrets among them.
var levels = map[string]zapcore.Level{
	"debug": zapcore.DebugLevel, "info": zapcore.InfoLevel, "warn": zapcore.WarnLevel, "error": zapcore.ErrorLevel,
}

func newLogger(out io.Writer, levelName, format string) (logr.Logger, error) {
	level, ok := levels[levelName]
	if !ok {
		return logr.Logger{}, fmt.Errorf("--log-level is %q: it must be debug, info, warn or error", levelName)
	}
	config := zap.NewProductionEncoderConfig()
	config.EncodeTime = zapcore.ISO8601TimeEncoder
	config.EncodeDuration = zapcore.StringDurationEncoder
	var encoder zapcore.Encoder
	switch format {
	case formatJSON:
		encoder = zapcore.NewJSONEncoder(config)
	case formatConsole:
		encoder = zapcore.NewConsoleEncoder(config)
	default:
		return logr.Logger{}, fmt.Errorf("--log-format is %q: it must be json or console", format)
	}
	return zapr.NewLogger(zap.New(uncancelled{zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(out)), level)})), nil
}

// uncancelled drops the errors that are only a cancellation. Strata cancels a watch whenever a wait is over,
// and client-go reports some of those as errors.
type uncancelled struct{ zapcore.Core }

func (c uncancelled) With(fields []zapcore.Field) zapcore.Core {
	return uncancelled{c.Core.With(fields)}
}

func (c uncancelled) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if !c.Enabled(entry.Level) {
		return checked
	}
	return checked.AddCore(entry, c)
}

func (c uncancelled) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	for _, field := range fields {
		if err, ok := field.Interface.(error); ok && errors.Is(err, context.Canceled) {
			return nil
		}
	}
	return c.Core.Write(entry, fields)
}

// routeLibraries sends everything that the process logs through one logger.
func routeLibraries(logger logr.Logger) {
	log.SetLogger(logger)
	klog.SetLoggerWithOptions(logger.WithName("client"), klog.ContextualLogger(true))
	// This also takes over the standard log package, which parts of Helm use.
	slog.SetDefault(slog.New(&helmHandler{logger.WithName("helm")}))
}

// helmHandler logs what Helm says outside any release, at debug level and without the particulars. Helm's
// warnings quote values, and here it is not known which of those are secret. What fails reaches the App's status.
type helmHandler struct{ logger logr.Logger }

func (h *helmHandler) Enabled(context.Context, slog.Level) bool { return h.logger.V(1).Enabled() }

func (h *helmHandler) Handle(_ context.Context, record slog.Record) error {
	h.logger.V(1).Info(withoutValues(record.Message))
	return nil
}

func (h *helmHandler) WithAttrs([]slog.Attr) slog.Handler { return h }
func (h *helmHandler) WithGroup(string) slog.Handler      { return h }

// withoutValues cuts a message where Helm starts to quote a value, which it does in brackets.
func withoutValues(message string) string {
	message, _, _ = strings.Cut(message, " (")
	return message
}
