// Package manifests embeds the kustomize files that install fluxguard, and builds them.
package manifests

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"
)

// Names that the manifests give to things.
const (
	Namespace = "fluxguard-system"
	// Name is that of the Deployment, its Service and ServiceAccount, and the webhook configuration.
	Name = "fluxguard"
	// Watcher is the name of the drift-watcher component's Deployment.
	Watcher = "fluxguard-drift-watcher"
	// TLSSecret holds the serving certificate.
	TLSSecret = "fluxguard-tls"
	// Repository is where releases publish the image.
	Repository = "ghcr.io/fluxguard/fluxguard"
)

// Components that change what the plugin does.
const (
	// CertManager is what the default install adds to the base.
	CertManager   = "cert-manager"
	Warn          = "warn"
	Notify        = "notify"
	HostNetwork   = "host-network"
	OwnerAllKinds = "owner-all-kinds"
	ProtectData   = "protect-data"
	NoProtectData = "no-protect-data"
	NoReleaseRule = "no-release-rule"
	OnCall        = "oncall"
	Monitoring    = "monitoring"
	DriftWatcher  = "drift-watcher"
	NetworkPolicy = "network-policy"
)

//go:embed base components
var files embed.FS

// Options vary the base. The zero value builds the base alone.
type Options struct {
	// Components names directories of components/.
	Components []string
	// Image replaces Repository in every container: a repository with a tag, a digest or both.
	Image string
	// Args are added to the webhook's command line.
	Args []string
}

// Components lists the optional parts that Build knows.
func Components() []string {
	entries, _ := files.ReadDir("components") // embedded, so it cannot be missing
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// InOrder returns components in an order in which they can be added, each once.
func InOrder(components []string) []string {
	// These change what other components add, so they go last.
	last := []string{Notify, Warn}
	ordered := slices.Compact(slices.Sorted(slices.Values(components)))
	slices.SortStableFunc(ordered, func(a, b string) int { return slices.Index(last, a) - slices.Index(last, b) })
	return ordered
}

// Build returns the objects in an order in which they can be applied, the webhook configuration last.
func Build(opts Options) ([]*unstructured.Unstructured, error) {
	tree, err := overlay(opts)
	if err != nil {
		return nil, err
	}
	build := krusty.MakeDefaultOptions()
	build.Reorder = krusty.ReorderOptionLegacy
	resources, err := krusty.MakeKustomizer(build).Run(tree, "/")
	if err != nil {
		return nil, fmt.Errorf("building the manifests: %w", err)
	}
	objects := make([]*unstructured.Unstructured, resources.Size())
	for i, resource := range resources.Resources() {
		data, err := resource.MarshalJSON()
		if err != nil {
			return nil, err
		}
		objects[i] = &unstructured.Unstructured{}
		if err := objects[i].UnmarshalJSON(data); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// Image returns the image of a version. A tag cannot hold the "+" of a semantic version.
func Image(repository, version string) string {
	return repository + ":" + strings.ReplaceAll(version, "+", "_")
}

// YAML returns the objects as one stream of documents.
func YAML(objects []*unstructured.Unstructured) ([]byte, error) {
	var stream []byte
	for _, object := range objects {
		document, err := yaml.Marshal(object)
		if err != nil {
			return nil, err
		}
		stream = append(append(stream, "---\n"...), document...)
	}
	return stream, nil
}

// replacement gives kustomize the parts of an image one by one. It replaces in two passes, and would add a tag that came with the name twice.
func replacement(image string) types.Image {
	parts := types.Image{Name: Repository}
	parts.NewName, parts.Digest, _ = strings.Cut(image, "@")
	if colon := strings.LastIndex(parts.NewName, ":"); colon > strings.LastIndex(parts.NewName, "/") {
		parts.NewName, parts.NewTag = parts.NewName[:colon], parts.NewName[colon+1:]
	}
	return parts
}

// overlay returns the embedded files under a kustomization that expresses opts.
func overlay(opts Options) (filesys.FileSystem, error) {
	root := types.Kustomization{Resources: []string{"base"}}
	known := Components()
	for _, name := range InOrder(opts.Components) {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("unknown component %q: choose from %s", name, strings.Join(known, ", "))
		}
		root.Components = append(root.Components, path.Join("components", name))
	}
	if opts.Image != "" {
		root.Images = []types.Image{replacement(opts.Image)}
	}
	for _, arg := range opts.Args {
		root.Patches = append(root.Patches, types.Patch{
			Target: &types.Selector{ResId: resid.NewResIdKindOnly("Deployment", Name)},
			Patch:  fmt.Sprintf(`[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": %q}]`, arg),
		})
	}
	kustomization, err := yaml.Marshal(root)
	if err != nil {
		return nil, err
	}

	tree := filesys.MakeFsInMemory()
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := files.ReadFile(name)
		if err != nil {
			return err
		}
		return tree.WriteFile("/"+name, data)
	})
	if err != nil {
		return nil, err
	}
	return tree, tree.WriteFile("/kustomization.yaml", kustomization)
}
