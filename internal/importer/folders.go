package importer

import (
	"path"
	"path/filepath"
	"strings"

	"strata.dev/strata/internal/manifest"
)

// folderContents finds, for each Kustomization, the Apps and HelmReleases that were read from below its path.
// The innermost path has them.
func (o *order) folderContents(peers []manifest.Peer) map[*unit][]*unit {
	byPath := map[string][]*unit{}
	for _, peer := range peers {
		if peer.Kind == manifest.Kustomization {
			folder := path.Clean("/" + peer.Path)[1:]
			byPath[folder] = append(byPath[folder], o.byKey[unitKey{peer.Kind, peer.Key}])
		}
	}
	contents := map[*unit][]*unit{}
	for _, u := range o.units {
		// Taken for a file, standard input would lie in the working directory, and the order would depend on that.
		if u.kind != manifest.Kustomization && len(byPath) > 0 && u.At().File != manifest.StdinFile {
			for _, owner := range innermost(byPath, u.At().File) {
				contents[owner] = append(contents[owner], u)
			}
		}
	}
	return contents
}

// innermost tries every run of a file's folders, since the repository's root may be any of them.
func innermost(byPath map[string][]*unit, file string) []*unit {
	if absolute, err := filepath.Abs(file); err == nil {
		file = absolute
	}
	folders := strings.Split(filepath.ToSlash(filepath.Dir(file)), "/")
	for end := len(folders); end > 1; end-- {
		for start := range end {
			if owners := byPath[strings.Join(folders[start:end], "/")]; owners != nil && folders[start] != "" {
				return owners
			}
		}
	}
	return nil
}
