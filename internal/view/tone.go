package view

import "slices"

// Tone is how much attention something deserves.
type Tone string

// The tones.
const (
	ToneTrouble Tone = "trouble"
	// ToneHeld needs someone to act, though nothing has failed.
	ToneHeld   Tone = "held"
	ToneActive Tone = "active"
	ToneQueued Tone = "queued"
	ToneDone   Tone = "done"
)

func (t Tone) rank() int {
	return slices.Index([]Tone{ToneTrouble, ToneHeld, ToneActive, ToneQueued, ToneDone}, t)
}
