package render

import (
	"path/filepath"
	"reflect"

	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

// buildLinear builds a kustomization that only lists resources, at any depth. It takes linear
// time where kustomize is quadratic: 0.4 s against 30 s for 5,000 objects. It uses kustomize's
// parser, and declines anything else, every error included, so that kustomize builds that.
func buildLinear(files filesys.FileSystem, kustomizationFile string) (resources []*resource.Resource, ok bool) {
	// Like Flux, survive the parser's panics on malformed objects.
	defer func() { ok = recover() == nil && ok }()

	c := concatenation{files: files, factory: provider.NewDefaultDepProvider().GetResourceFactory(), visited: map[string]bool{}}
	if !c.addKustomization(kustomizationFile) {
		return nil, false
	}
	return c.resources, distinct(c.resources)
}

func onlyLists(k types.Kustomization) bool {
	return reflect.DeepEqual(k, types.Kustomization{TypeMeta: k.TypeMeta, Resources: k.Resources})
}

func distinct(resources []*resource.Resource) bool {
	seen := map[resid.ResId]bool{}
	for _, res := range resources {
		id := res.CurId()
		id.Namespace = id.EffectiveNamespace()
		seen[id] = true
	}
	return len(seen) == len(resources)
}

type concatenation struct {
	files     filesys.FileSystem
	factory   *resource.Factory
	visited   map[string]bool
	resources []*resource.Resource
}

// addKustomization, like the other add methods, returns false to decline the build.
func (c *concatenation) addKustomization(file string) bool {
	data, err := c.files.ReadFile(file)
	if err != nil || c.visited[file] {
		return false
	}
	c.visited[file] = true
	var k types.Kustomization
	if err := k.Unmarshal(data); err != nil {
		return false
	}
	isValid := len(k.EnforceFields()) == 0 && len(k.Resources) > 0 && k.Kind != types.ComponentKind
	if !isValid || !onlyLists(k) {
		return false
	}
	for _, entry := range k.Resources {
		named := filepath.Join(filepath.Dir(file), entry)
		path, err := filepath.EvalSymlinks(named)
		if err != nil || filepath.IsAbs(entry) || !c.files.Exists(named) {
			return false
		}
		add := c.addFile
		if c.files.IsDir(path) {
			add, path = c.addKustomization, KustomizationFile(path)
		}
		if !add(path) {
			return false
		}
	}
	return true
}

func (c *concatenation) addFile(path string) bool {
	data, err := c.files.ReadFile(path)
	if err != nil {
		return false
	}
	resources, err := c.factory.SliceFromBytes(data)
	if err != nil {
		return false
	}
	for _, res := range resources {
		if _, isLocal := res.GetAnnotations()["config.kubernetes.io/local-config"]; isLocal || res.GetName() == "" {
			return false
		}
		if err := res.DeAnchor(); err != nil {
			return false
		}
		// These two also turn every annotation into a string and drop an empty map, as a build does.
		res.RemoveBuildAnnotations()
		if err := res.SetOrigin(nil); err != nil {
			return false
		}
	}
	c.resources = append(c.resources, resources...)
	return true
}
