package chartrepo

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
)

// maxDependencyDepth ends charts that depend on each other through file://.
const maxDependencyDepth = 10

// LoadAsHelm reads a chart's directory or archive without some hidden paths, as it is after `helm dependency build`.
func (c *Client) LoadAsHelm(ctx context.Context, path string, hidden ...string) (*chart.Chart, error) {
	return c.loadAsHelm(ctx, path, hidden, 0)
}

func (c *Client) loadAsHelm(ctx context.Context, path string, hidden []string, depth int) (*chart.Chart, error) {
	if depth > maxDependencyDepth {
		return nil, fmt.Errorf("dependencies nest more than %d deep", maxDependencyDepth)
	}
	loaded, err := loadWithout(path, hidden)
	if err != nil {
		return nil, err
	}
	for _, dependency := range loaded.Metadata.Dependencies {
		isThere := slices.ContainsFunc(loaded.Dependencies(), func(sub *chart.Chart) bool {
			return sub.Name() == dependency.Name && (dependency.Alias == "" || isInRange(dependency, sub.Metadata.Version))
		})
		if isThere {
			continue
		}
		sub, err := c.dependency(ctx, path, asLocked(loaded, dependency), func(dir string) (*chart.Chart, error) { return c.loadAsHelm(ctx, dir, hidden, depth+1) })
		if err != nil {
			return nil, err
		}
		loaded.AddDependency(sub)
	}
	return loaded, nil
}

func isInRange(dependency *chart.Dependency, version string) bool {
	return dependency.Version == "" || chartutil.IsCompatibleRange(dependency.Version, version)
}

// asLocked returns the entry of Chart.lock that satisfies a dependency, or else the dependency.
func asLocked(c *chart.Chart, dependency *chart.Dependency) *chart.Dependency {
	if c.Lock != nil {
		for _, locked := range c.Lock.Dependencies {
			if locked.Name == dependency.Name && isInRange(dependency, locked.Version) {
				return locked
			}
		}
	}
	return dependency
}

// LoadAsFlux reads a chart as source-controller packages it. That takes the list of dependencies from Chart.lock,
// if there is one. It adds nothing if charts/ has as many charts as the list, and never adds the dependencies of a dependency.
func (c *Client) LoadAsFlux(ctx context.Context, path string, hidden ...string) (*chart.Chart, error) {
	loaded, err := loadWithout(path, hidden)
	if err != nil {
		return nil, err
	}
	wanted := loaded.Metadata.Dependencies
	if loaded.Lock != nil {
		wanted = loaded.Lock.Dependencies
	}
	if len(wanted) == len(loaded.Dependencies()) {
		return loaded, nil
	}
	// Of two with one name, the later one wins.
	for _, dependency := range slices.Backward(wanted) {
		name := cmp.Or(dependency.Alias, dependency.Name)
		if hasDependency(loaded, name) {
			continue
		}
		sub, err := c.dependency(ctx, path, dependency, func(dir string) (*chart.Chart, error) { return loadWithout(dir, hidden) })
		if err != nil {
			return nil, err
		}
		sub.Metadata.Name = cmp.Or(dependency.Alias, sub.Name())
		loaded.AddDependency(sub)
	}
	return loaded, nil
}

func hasDependency(c *chart.Chart, name string) bool {
	return slices.ContainsFunc(c.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == name })
}

// LeftOut returns the dependencies that a chart declares, and was loaded without.
func LeftOut(c *chart.Chart) (names []string) {
	for _, dependency := range c.Metadata.Dependencies {
		if !hasDependency(c, dependency.Name) && !hasDependency(c, dependency.Alias) {
			names = append(names, dependency.Name)
		}
	}
	return names
}

// dependency gets a dependency of the chart at path. It leaves a local one to load.
func (c *Client) dependency(ctx context.Context, path string, dependency *chart.Dependency, load func(dir string) (*chart.Chart, error)) (sub *chart.Chart, err error) {
	dir, isLocal := strings.CutPrefix(dependency.Repository, "file://")
	if isLocal {
		sub, err = load(filepath.Join(path, dir))
	} else {
		sub, err = c.Fetch(ctx, Ref{Repository: dependency.Repository, Name: dependency.Name, Version: dependency.Version})
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("dependency %s: %w", dependency.Name, err)
	case isLocal && !isInRange(dependency, sub.Metadata.Version):
		return nil, fmt.Errorf("dependency %s: %s has the version %s, and Chart.yaml or Chart.lock asks for %s", dependency.Name, dir, sub.Metadata.Version, dependency.Version)
	}
	return sub, nil
}

func loadWithout(path string, hidden []string) (*chart.Chart, error) {
	loaded, err := loader.Load(path)
	if err == nil && len(hidden) > 0 {
		var files []*archive.BufferedFile
		for _, file := range loaded.Raw {
			if !slices.ContainsFunc(hidden, func(dir string) bool { return fileset.Within(dir, filepath.Join(path, file.Name)) }) {
				files = append(files, &archive.BufferedFile{Name: file.Name, Data: file.Data})
			}
		}
		loaded, err = loader.LoadFiles(files)
	}
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", path, err)
	}
	return loaded, nil
}
