// Package text bounds the length of messages.
package text

import "strings"

// Shorten cuts a message to at most limit bytes, the mark at its end included.
func Shorten(message string, limit int) string {
	if len(message) <= limit {
		return message
	}
	const mark = "…"
	return strings.ToValidUTF8(message[:limit-len(mark)], "") + mark
}

// ForStatus keeps a chart's error, which can be of any length, from bloating a status and its events.
func ForStatus(message string) string { return Shorten(message, 2000) }
