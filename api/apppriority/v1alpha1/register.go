// Package v1alpha1 holds the AppPriority, AppSet, ChangeWindow and ClusterLayers kinds of apppriority.application.giantswarm.io.
//
// +kubebuilder:object:generate=true
// +groupName=apppriority.application.giantswarm.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of the kinds.
var GroupVersion = schema.GroupVersion{Group: "apppriority.application.giantswarm.io", Version: "v1alpha1"}

// AddToScheme registers the kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &AppPriority{}, &AppPriorityList{}, &AppSet{}, &AppSetList{},
		&ChangeWindow{}, &ChangeWindowList{}, &ClusterLayers{}, &ClusterLayersList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
