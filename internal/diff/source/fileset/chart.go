package fileset

import (
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"
)

// Chart returns the inputs of a chart's directory or archive: it, its file:// dependencies, and some values files.
func (t *Tree) Chart(path string, valuesFiles ...string) *Inputs {
	return t.collect("chart", append([]string{path}, valuesFiles...), func(c *collector) {
		c.addChart(path)
		for _, file := range valuesFiles {
			c.addFile(file)
		}
	})
}

func (c *collector) addChart(path string) {
	if c.dirs.Has(path) {
		return
	}
	c.addAll(path)
	for _, name := range []string{"Chart.yaml", "requirements.yaml"} {
		var metadata struct{ Dependencies []struct{ Repository string } }
		_ = yaml.Unmarshal(c.addFile(filepath.Join(path, name)), &metadata) // The render reports it.
		for _, dependency := range metadata.Dependencies {
			if dir, isLocal := strings.CutPrefix(dependency.Repository, "file://"); isLocal {
				c.addChart(filepath.Join(path, dir))
			}
		}
	}
}

func (c *collector) addAll(path string) {
	if filepath.Base(path) == ".git" || !c.enter(path) {
		c.addFile(path)
		return
	}
	entries, _ := c.disk.List(path) // The render reports it.
	for _, entry := range entries {
		c.addAll(filepath.Join(path, entry.Name()))
	}
}
