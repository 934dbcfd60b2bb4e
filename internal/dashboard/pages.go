package dashboard

import (
	"errors"

	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/view"
)

// page holds the parts that one of the three pages shows.
type page struct {
	Fleet  *view.Fleet `json:"fleet,omitempty"`
	Faults []fault     `json:"faults,omitempty"`

	Cluster  *view.Cluster  `json:"cluster,omitempty"`
	Timeline *view.Timeline `json:"timeline,omitempty"`

	Why *view.Explanation `json:"why,omitempty"`

	// Absent says that what was asked for does not exist. It may yet.
	Absent string `json:"absent,omitempty"`
}

// fault lists, as NAMESPACE/NAME, the clusters that need help for the same reason.
type fault []string

func (s *server) fleetPage(model *view.Model, _ types.NamespacedName) page {
	fleet := model.Fleet("")
	p := page{Fleet: &fleet}
	for _, group := range fleet.Alike() {
		if !group[0].NeedsHelp() {
			continue
		}
		clusters := make(fault, len(group))
		for i, c := range group {
			clusters[i] = c.Namespace + "/" + c.Name
		}
		p.Faults = append(p.Faults, clusters)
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
