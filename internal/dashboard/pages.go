package dashboard

import (
	"errors"

	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/view"
)

// page holds the parts that one of the pages shows.
type page struct {
	Fleet  *view.Fleet `json:"fleet,omitempty"`
	Faults []fault     `json:"faults,omitempty"`

	Cluster  *view.Cluster  `json:"cluster,omitempty"`
	Timeline *view.Timeline `json:"timeline,omitempty"`

	Why *view.Explanation `json:"why,omitempty"`

	Versions *versions `json:"versions,omitempty"`

	// Absent says that what was asked for does not exist. It may yet.
	Absent string `json:"absent,omitempty"`
}

// fault is the clusters that need help for the same reason, in words that are true of each.
type fault struct {
	// ID stays the same as clusters come and go, so that a link can hold it.
	ID      string     `json:"id"`
	State   view.State `json:"state"`
	Subject string     `json:"subject"`
	Text    string     `json:"text"`
	// Clusters holds NAMESPACE/NAME of each.
	Clusters []string `json:"clusters"`
}

func (s *server) fleetPage(model *view.Model, _ types.NamespacedName) page {
	fleet := model.Fleet("")
	p := page{Fleet: &fleet}
	for _, group := range fleet.Faults() {
		f := fault{ID: group[0].Fault(), State: group[0].State, Text: group.Common(func(c view.Cluster) string { return c.Cause.Gist() })}
		if cause := group[0].Cause; cause.Kind != view.KindLack || cause.Name != "" {
			f.Subject = group.Common(func(c view.Cluster) string { return c.Cause.Subject() })
		}
		for _, c := range group {
			f.Clusters = append(f.Clusters, c.Namespace+"/"+c.Name)
		}
		p.Faults = append(p.Faults, f)
	}
	return p
}

func (s *server) clusterPage(model *view.Model, key types.NamespacedName) page {
	cluster, ok := model.Cluster(key)
	if !ok {
		return page{Absent: "There is no cluster " + key.String() + "."}
	}
	s.Shell.Adapt(cluster.Fixes)
	return page{Cluster: &cluster, Timeline: new(model.Timeline(key))}
}

func (s *server) appPage(model *view.Model, key types.NamespacedName) page {
	why, err := model.Why(key)
	switch {
	case errors.Is(err, view.ErrNoApp):
		return page{Absent: "There is no App " + key.String() + "."}
	case err != nil:
		return page{Absent: err.Error()}
	}
	s.Shell.Adapt(why.Fixes)
	return page{Why: &why}
}
