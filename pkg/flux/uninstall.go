package flux

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Release is a HelmRelease on one side of a change.
type Release struct {
	Object *unstructured.Unstructured
	// Chart is the name in the Chart.yaml of its chart. It may be empty if the chart was not loaded.
	Chart string
}

// ReleaseChange is a change that makes helm-controller uninstall a release, and install a new one.
type ReleaseChange string

// The changes. Each completes "you cannot …".
const (
	NoUninstall  ReleaseChange = ""
	AnotherName  ReleaseChange = "change the name or a namespace of its release"
	AnotherChart ReleaseChange = "change its chart's name"
)

// Uninstalls says which part of a change to a HelmRelease uninstalls its release. A chart whose name is not known is taken to keep it.
func Uninstalls(before, after Release) ReleaseChange {
	if ReadManager(before.Object).Target != ReadManager(after.Object).Target {
		return AnotherName
	}
	was, is := before.chartName(), after.chartName()
	strategy, _, _ := unstructured.NestedString(after.Object.Object, "spec", "upgrade", "chartNameChangeStrategy")
	if was != "" && is != "" && was != is && strategy != "InPlaceUpdate" {
		return AnotherChart
	}
	return NoUninstall
}

// UninstallFields returns the fields of a HelmRelease, with dots, from whose change alone [Uninstalls] can tell.
func UninstallFields() []string {
	return []string{"spec.releaseName", "spec.targetNamespace", "spec.storageNamespace", "spec.chart.spec.chart"}
}

// chartName falls back on the spec, which has the name only for a HelmRepository. For other sources it has a path.
func (r Release) chartName() string {
	var inSpec string
	if ReadManager(r.Object).Source.Kind == "HelmRepository" {
		inSpec, _, _ = unstructured.NestedString(r.Object.Object, "spec", "chart", "spec", "chart")
	}
	return cmp.Or(r.Chart, inSpec)
}
