// Package v1alpha1 holds the App and Catalog kinds of application.giantswarm.io.
//
// +kubebuilder:object:generate=true
// +groupName=application.giantswarm.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of App and Catalog.
var GroupVersion = schema.GroupVersion{Group: "application.giantswarm.io", Version: "v1alpha1"}

// AddToScheme registers App and Catalog.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &App{}, &AppList{}, &Catalog{}, &CatalogList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
