package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Catalog is a chart repository, with its mirrors and the values that all its Apps share.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=common;giantswarm
// +kubebuilder:printcolumn:name="Catalog URL",type=string,JSONPath=`.spec.storage.URL`
// +kubebuilder:printcolumn:name="Repository",type=string,JSONPath=`.spec.repositories[0].URL`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Catalog struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec CatalogSpec `json:"spec"`
	// +optional
	Status CatalogStatus `json:"status,omitzero"`
}

// CatalogList is a list of Catalogs.
//
// +kubebuilder:object:root=true
type CatalogList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Catalog `json:"items"`
}

// CatalogSpec says where charts are found.
//
// +kubebuilder:validation:XValidation:rule="(has(self.repositories) && size(self.repositories) > 0) || (has(self.storage) && size(self.storage.URL) > 0)",message="a Catalog needs a location: set repositories or storage.URL"
type CatalogSpec struct {
	// Title is for display.
	// +optional
	// +nullable
	Title string `json:"title,omitempty"`
	// Description is for display.
	// +optional
	// +nullable
	Description string `json:"description,omitempty"`
	// LogoURL is for display.
	// +optional
	// +nullable
	LogoURL string `json:"logoURL,omitempty"`
	// Storage is a single location, used only when repositories is empty.
	// +optional
	// +nullable
	Storage *Repository `json:"storage,omitempty"`
	// Repositories are mirrors of one another, tried in order.
	// +optional
	// +nullable
	Repositories []Repository `json:"repositories,omitempty"`
	// Config holds values for all Apps of this Catalog.
	// +optional
	// +nullable
	Config ValuesConfig `json:"config,omitzero"`
	// SecretRef names a Secret in the Catalog's namespace with "username" and "password", "ca.crt",
	// or a Docker config.
	// +optional
	// +nullable
	SecretRef *LocalReference `json:"secretRef,omitempty"`
}

// URLs returns the Catalog's locations, in the order that they are tried.
func (s *CatalogSpec) URLs() []string {
	urls := make([]string, 0, len(s.Repositories))
	for _, r := range s.Repositories {
		urls = append(urls, r.URL)
	}
	if len(urls) == 0 && s.Storage != nil {
		urls = append(urls, s.Storage.URL)
	}
	return urls
}

// Repository is one location of a Catalog.
type Repository struct {
	// Type is ignored: the URL's scheme decides.
	// +optional
	Type string `json:"type,omitempty"`
	// URL begins with http://, https:// or oci://.
	URL string `json:"URL"`
}

// LocalReference names an object in the same namespace.
type LocalReference struct {
	// Name of the object.
	Name string `json:"name"`
}

// CatalogStatus keeps what other controllers have stored. Strata does not write it.
type CatalogStatus struct {
	// HelmRepositoryList lists HelmRepositories that app-operator made for the Catalog.
	// +optional
	// +nullable
	HelmRepositoryList *ReferenceList `json:"helmRepositoryList,omitempty"`
}

// ReferenceList is a list of references.
type ReferenceList struct {
	// Entries of the list.
	// +optional
	// +nullable
	Entries []Reference `json:"entries,omitempty"`
}
