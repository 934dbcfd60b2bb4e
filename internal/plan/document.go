package plan

import (
	"strata.dev/strata/internal/manifest"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/pkg/policy"
)

// Document is a plan as data. Scripts depend on its shape.
type Document struct {
	Clusters []clusterDocument `json:"clusters"`
	Problems []problemDocument `json:"problems"`
	// Moves is absent offline, and a list, if an empty one, over a live cluster.
	Moves []moveDocument `json:"moves,omitzero"`
}

type clusterDocument struct {
	Namespace string          `json:"namespace"`
	Name      string          `json:"name"`
	Layers    []layerDocument `json:"layers"`
}

type layerDocument struct {
	Priority *int32   `json:"priority,omitempty"`
	Policies []string `json:"policies"`
	Apps     []string `json:"apps"`
	// HelmReleases repeats, as NAMESPACE/NAME, those of Apps that are HelmReleases.
	HelmReleases []string `json:"helmReleases,omitempty"`
}

type problemDocument struct {
	Severity manifest.Severity `json:"severity"`
	Message  string            `json:"message"`
}

type moveDocument struct {
	Namespace string        `json:"namespace"`
	Name      string        `json:"name"`
	Cluster   string        `json:"cluster"`
	From      placeDocument `json:"from"`
	To        placeDocument `json:"to"`
}

type placeDocument struct {
	Layer    string `json:"layer"`
	Priority *int32 `json:"priority,omitempty"`
}

// Document returns the plan as data. Its lists are never null.
func (p *Plan) Document() Document {
	doc := Document{
		Clusters: convert(p.Clusters, func(c Cluster) clusterDocument {
			return clusterDocument{c.Key.Namespace, c.Key.Name, convert(c.Layers, Layer.document)}
		}),
		Problems: convert(p.Problems, func(p manifest.Problem) problemDocument { return problemDocument{p.Severity, p.String()} }),
	}
	if p.Moves != nil {
		doc.Moves = convert(p.Moves, func(m Move) moveDocument {
			return moveDocument{
				m.App.Namespace, m.App.Name, m.Cluster.Name,
				placeDocument{m.From.Name, m.From.Rank.Priority()}, placeDocument{m.To.Name, m.To.Rank.Priority()},
			}
		})
	}
	return doc
}

func (l Layer) document() layerDocument {
	doc := layerDocument{
		Priority: l.Rank.Priority(),
		Policies: convert(l.Policies, func(p *policy.Policy) string { return p.Name }),
		Apps:     convert(l.Apps, func(app App) string { return member.ObjectName(app.Key.Name) }),
	}
	for _, app := range l.Apps {
		if member.IsHelmRelease(app.Key.Name) {
			doc.HelmReleases = append(doc.HelmReleases, ordered.ObjectKey(app.Key).String())
		}
	}
	return doc
}

func convert[From, To any](items []From, f func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = f(item)
	}
	return converted
}
