package dashboard

import (
	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/view"
)

// maxApps bounds a frame where every cluster has Apps of its own. The outliers come first, and any other App is found by name.
const maxApps = 200

// versions is view.Versions with each cluster's name given once, which makes a fleet's frame several times smaller.
type versions struct {
	view.Versions
	Apps []appVersions `json:"apps"`
	// More counts the Apps that are left out.
	More int `json:"more,omitempty"`
}

type appVersions struct {
	view.AppVersions
	Groups []versionGroup `json:"groups"`
}

type versionGroup struct {
	view.VersionGroup
	// Clusters holds indexes into those of view.Versions.
	Clusters []int `json:"clusters"`
}

func (s *server) versionsPage(model *view.Model, key types.NamespacedName) page {
	all := model.Versions("", key.Name)
	if key.Name != "" && len(all.Apps) == 0 {
		return page{Absent: "No App, release or chart has the name " + key.Name + "."}
	}
	index := make(map[string]int, len(all.Clusters))
	for i, cluster := range all.Clusters {
		index[cluster] = i
	}
	shown := versions{Versions: all, Apps: make([]appVersions, min(len(all.Apps), maxApps)), More: max(len(all.Apps)-maxApps, 0)}
	for i := range shown.Apps {
		app := &shown.Apps[i]
		app.AppVersions = all.Apps[i]
		for _, group := range all.Apps[i].Groups {
			clusters := make([]int, len(group.Clusters))
			for j, cluster := range group.Clusters {
				clusters[j] = index[cluster]
			}
			app.Groups = append(app.Groups, versionGroup{group, clusters})
		}
	}
	return page{Versions: &shown}
}
