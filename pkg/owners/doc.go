// Package owners says who manages a Kubernetes object, and on what evidence.
//
// A manager is an instance, such as Kustomization flux-system/apps, not a tool.
// [Tools.Claims] reads the marks on an object, [flux.ReadManager] reads what a
// manager says it applied, and [Tools.Assess] weighs one against the other.
// Nothing here calls a cluster.
package owners
