package fileset

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
)

// Build returns the inputs of a kustomize build of a directory, with a Flux Kustomization's components.
// A remote base is taken to stay as it is.
func (t *Tree) Build(dir string, components ...string) *Inputs {
	return t.collect("build", append([]string{dir}, components...), func(c *collector) {
		if c.enter(dir) && !c.addKustomization(dir) {
			c.scan(dir)
		}
		for _, component := range components {
			c.addEntry(dir, component)
		}
	})
}

// scan adds what Flux builds of a directory that has no kustomization.yaml.
func (c *collector) scan(dir string) {
	entries, _ := c.disk.List(dir) // The build reports it.
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case !entry.IsDir() && (filepath.Ext(path) == ".yaml" || filepath.Ext(path) == ".yml"):
			c.addFile(path)
		case entry.IsDir() && c.sees(path) && !c.addKustomization(path):
			c.scan(path)
		}
	}
}

// addEntry adds a file, or a directory with a kustomization.yaml.
func (c *collector) addEntry(dir, entry string) {
	path := resolve(dir, entry)
	if c.enter(path) {
		c.addKustomization(path)
	} else {
		c.addFile(path)
	}
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// addKustomization reports whether a directory has a kustomization.yaml.
func (c *collector) addKustomization(dir string) (found bool) {
	if c.ignore == nil { // An artifact has no links.
		dir = c.disk.Resolved(dir) // Its entries start from there.
	}
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		path := filepath.Join(dir, name)
		if c.disk.read(path) == nil || !c.sees(path) {
			continue
		}
		found = true
		c.addFile(path)
		k := c.disk.read(path).kustomization()
		for _, entry := range entriesOf(k) {
			c.addEntry(dir, entry)
		}
		for _, plugin := range slices.Concat(k.Generators, k.Transformers, k.Validators) {
			c.addPlugin(dir, plugin)
		}
	}
	return found
}

// entriesOf returns every path in a kustomization.yaml, and the inline patches, which name no file.
func entriesOf(k types.Kustomization) []string {
	entries := slices.Concat(k.Resources, k.Bases, k.Components, k.Crds, k.Configurations, []string{k.OpenAPI["path"]}) //nolint:staticcheck // Repositories still use the old fields.
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) {                                                 //nolint:staticcheck // The same.
		entries = append(entries, patch.Path)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // The same.
		entries = append(entries, string(patch))
	}
	for _, replacement := range k.Replacements {
		entries = append(entries, replacement.Path)
	}
	var generators []types.GeneratorArgs
	for _, generator := range k.ConfigMapGenerator {
		generators = append(generators, generator.GeneratorArgs)
	}
	for _, generator := range k.SecretGenerator {
		generators = append(generators, generator.GeneratorArgs)
	}
	for _, generator := range generators {
		entries = append(append(entries, generator.EnvSource), generator.EnvSources...)
		for _, source := range generator.FileSources {
			entries = append(entries, withoutKey(source))
		}
	}
	return slices.DeleteFunc(entries, func(entry string) bool { return entry == "" })
}

// withoutKey returns the path of a generator's KEY=PATH.
func withoutKey(source string) string { return source[strings.Index(source, "=")+1:] }

// addPlugin adds the configuration of a built-in plugin, which may be inline. Each plugin has its own
// fields for files, so any value in it that names a file counts.
func (c *collector) addPlugin(dir, entry string) {
	configurations := [][]byte{[]byte(entry)}
	own := &collector{c.Tree, map[string]*file{}, c.dirs.Clone(), c.hidden}
	own.addEntry(dir, entry)
	for path, found := range own.found {
		c.found[path], configurations = found, append(configurations, found.content)
	}
	for _, configuration := range configurations {
		for decoder := yaml.NewDecoder(bytes.NewReader(configuration)); ; {
			var document yaml.Node
			if decoder.Decode(&document) != nil {
				break
			}
			c.addScalars(dir, &document)
		}
	}
}

func (c *collector) addScalars(dir string, node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && !filepath.IsAbs(node.Value) {
		c.addFile(resolve(dir, withoutKey(node.Value)))
	}
	for _, child := range node.Content {
		c.addScalars(dir, child)
	}
}
