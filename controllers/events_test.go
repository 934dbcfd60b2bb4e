package controllers

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"
)

// timedSink notes when each event arrives.
type timedSink struct {
	record.EventSink
	began    time.Time
	arrivals []time.Duration
}

func (s *timedSink) Create(event *corev1.Event) (*corev1.Event, error) {
	s.arrivals = append(s.arrivals, time.Since(s.began))
	return event, nil
}

func TestOnlyTheFirstEventOfABurstIsDelayed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		server := &timedSink{began: time.Now()}
		sink := &delayingSink{EventSink: server}

		for range 2 {
			for range 2 {
				g.Expect(sink.Create(&corev1.Event{})).NotTo(BeNil())
			}
			time.Sleep(time.Second)
		}

		const eventDelay = 300 * time.Millisecond
		second := time.Second + 2*eventDelay
		g.Expect(server.arrivals).To(HaveExactElements(eventDelay, eventDelay, second, second))
	})
}
