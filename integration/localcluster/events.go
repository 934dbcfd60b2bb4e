package localcluster

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// EventType is what happened to an object.
type EventType string

// The types of Event.
const (
	Created EventType = "Created"
	// Restarted is a change of a workload's pod template, which would replace its pods.
	Restarted EventType = "Restarted"
	// Updated is any other change of a workload's spec, such as its replicas, or of a release record's status.
	Updated EventType = "Updated"
	// Ready says that a workload turned ready at its current generation, or that a Job completed.
	Ready EventType = "Ready"
	// Unready says that a ready workload lost replicas with no change of its spec, or that a Job failed.
	Unready EventType = "Unready"
	Deleted EventType = "Deleted"
)

// Event is one thing that happened to a workload or a release record.
type Event struct {
	Type            EventType
	Kind            Kind
	Namespace, Name string
	// Release is the Helm release that the object belongs to.
	Release string
	// ResourceVersion orders the events of one cluster exactly, whatever their kinds.
	ResourceVersion uint64
	// Time is when the recorder saw it, which is a little after it happened.
	Time time.Time

	// Generation and Replicas are a workload's.
	Generation int64
	Replicas   int32
	// Version and Marker are the chart version and the value "marker" that WorkloadChart shows in a pod template.
	Version, Marker string

	// Revision and Status are a release record's.
	Revision int
	Status   string
}

func newEvent(what EventType, o *object, now time.Time) Event {
	revision, _ := strconv.Atoi(o.Labels["version"])
	return Event{
		Type: what, Kind: o.kind, Namespace: o.Namespace, Name: o.Name, Release: o.release,
		ResourceVersion: version(o.ResourceVersion), Time: now,
		Generation: o.Generation, Replicas: o.replicas,
		Version: o.template.Annotations[versionAnnotation], Marker: o.template.Annotations[markerAnnotation],
		Revision: revision, Status: o.Labels["status"],
	}
}

func (e Event) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s #%d %s %s/%s %s %s%s %s", e.Time.Format("15:04:05.000"), e.ResourceVersion,
		e.Kind, e.Namespace, e.Name, e.Type, e.Status, e.Version, e.Marker))
}

// GomegaString keeps failure messages to one line an event.
func (e Event) GomegaString() string { return e.String() }

// Events is a history, oldest first.
type Events []Event

// Where returns the events that pass the test.
func (es Events) Where(test func(Event) bool) Events {
	var found Events
	for _, e := range es {
		if test(e) {
			found = append(found, e)
		}
	}
	return found
}

// Of returns the events of these releases.
func (es Events) Of(releases ...string) Events {
	return es.Where(func(e Event) bool { return slices.Contains(releases, e.Release) })
}

// Type returns the events of these types.
func (es Events) Type(types ...EventType) Events {
	return es.Where(func(e Event) bool { return slices.Contains(types, e.Type) })
}

// Workloads leaves out release records.
func (es Events) Workloads() Events {
	return es.Where(func(e Event) bool { return e.Kind != ReleaseRecord })
}

// Records returns the events of release records.
func (es Events) Records() Events {
	return es.Where(func(e Event) bool { return e.Kind == ReleaseRecord })
}

// Writes leaves out what the simulator did.
func (es Events) Writes() Events { return es.Type(Created, Restarted, Updated, Deleted) }

// After returns the events that came after the resourceVersion.
func (es Events) After(resourceVersion uint64) Events {
	return es.Where(func(e Event) bool { return e.ResourceVersion > resourceVersion })
}

// First returns the oldest event, or the zero Event.
func (es Events) First() Event {
	if len(es) == 0 {
		return Event{}
	}
	return es[0]
}

// Last returns the newest event, or the zero Event.
func (es Events) Last() Event {
	if len(es) == 0 {
		return Event{}
	}
	return es[len(es)-1]
}

func (es Events) String() string {
	var lines strings.Builder
	for _, e := range es {
		lines.WriteString(e.String() + "\n")
	}
	return lines.String()
}

// GomegaString keeps failure messages to one line an event.
func (es Events) GomegaString() string { return "\n" + es.String() }
