// Command chart writes the part of the Helm chart that follows from manifests/ into the directory that it is given:
// the objects of the base, and what each component changes in them. The chart's templates put these together.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

const header = "# Generated from manifests/ by \"make generate\". DO NOT EDIT.\n"

type component struct {
	Name    string   `json:"name"`
	Changes []change `json:"changes"`
}

func main() {
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(dir string) error {
	base, err := build()
	if err != nil {
		return err
	}
	var components []component
	for _, name := range manifests.InOrder(manifests.Components()) {
		changes, err := changesOf(name)
		if err != nil {
			return err
		}
		components = append(components, component{name, changes})
	}
	return errors.Join(write(filepath.Join(dir, "base.yaml"), base), write(filepath.Join(dir, "components.yaml"), components))
}

// changesOf also finds what a component changes in the drift watcher. The chart skips a change to an object that is not there.
func changesOf(name string) ([]change, error) {
	var others []string
	if name != manifests.DriftWatcher {
		others = []string{manifests.DriftWatcher}
	}
	before, beforeErr := build(others...)
	after, afterErr := build(append(others, name)...)
	return compare(nil, before, after), errors.Join(beforeErr, afterErr)
}

// build returns the objects by Kind/namespace/name.
func build(components ...string) (map[string]any, error) {
	objects, err := manifests.Build(manifests.Options{Components: components})
	byName := map[string]any{}
	for _, object := range objects {
		byName[objmeta.IDOf(object).String()] = object.Object
	}
	return byName, err
}

func write[Content any](path string, content Content) error {
	encoded, err := yaml.Marshal(content)
	if err != nil {
		return err
	}
	return os.WriteFile(path, append([]byte(header), encoded...), 0o600)
}
