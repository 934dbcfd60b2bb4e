package helm

import (
	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/backend"
)

// mark says, in a record's labels, whose a release is. Unlike the App's status, it outlasts a restore from backup.
type mark struct {
	owner   backend.Owner
	backend appv1.Backend
}

func markOf(release backend.Release) mark { return mark{release.Owner(), release.Backend} }

func markIn(labels map[string]string) mark {
	return mark{backend.OwnerIn(labels), appv1.Backend(labels[appv1.BackendLabel])}
}

func (m mark) labels() map[string]string {
	labels := m.owner.Labels()
	labels[appv1.BackendLabel] = string(m.backend)
	return labels
}
