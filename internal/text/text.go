// Package text bounds the length of messages, and finds what a mistyped word was meant to be.
package text

import (
	"strings"
	"time"
)

// Shorten cuts a message to at most limit bytes. It cuts from the middle, since an error begins with what was being
// done, and ends with its cause.
func Shorten(message string, limit int) string {
	if len(message) <= limit {
		return message
	}
	const mark = "…"
	half := (limit - len(mark)) / 2
	return strings.ToValidUTF8(message[:half]+mark+message[len(message)-half:], "")
}

// ForStatus keeps a chart's error, which can be of any length, from bloating a status and its events.
func ForStatus(message string) string { return Shorten(message, 2000) }

// Duration spells a length of time as people write it in a policy: 1h, not 1h0m0s.
func Duration(d time.Duration) string {
	text := d.String()
	if d >= time.Minute && d%time.Minute == 0 {
		text = strings.TrimSuffix(text, "0s")
	}
	if d >= time.Hour && d%time.Hour == 0 {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
