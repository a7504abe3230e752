package layout

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
)

// ChangedFiles returns the relative paths that differ, or are on one side only.
func ChangedFiles(from, to *Directory) []string {
	files := slices.Concat(from.files, to.files)
	slices.Sort(files)
	return slices.DeleteFunc(slices.Compact(files), func(file string) bool {
		return from.has(file) && to.has(file) && from.entries[file].sum == to.entries[file].sum
	})
}

// Origins returns the files that are gone after the change, and that had the content of a new file.
func Origins(from, to *Directory, file string) []string {
	if from.has(file) || !to.has(file) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(from.files), func(former string) bool { return from.entries[former].sum != to.entries[file].sum || to.has(former) })
}

// IsDeployable reports whether a file is meant for a cluster: a manifest, a part of a chart, or an input of a kustomization.yaml.
func (d *Directory) IsDeployable(file string) bool {
	switch {
	case !d.has(file) || isOfCI(file):
		return false
	case d.ChartOf(file) != "":
		return path.Ext(file) != ".md"
	}
	return d.isManifest(file) || path.Ext(file) == ".tgz" || d.BuilderOf(file) != ""
}

// isManifest tells a manifest from another tool's file, which may quote one. A broken file goes by its text.
func (d *Directory) isManifest(file string) bool {
	if !hasManifestSuffix(file) || isHidden(path.Base(file)) {
		return false
	}
	if render.IsKustomizationFile(file) {
		return true
	}
	content, _ := fileset.ReadText(d.Disk.Locate(d.Abs(file))) // What cannot be read is no manifest.
	objects, err := render.Decode(file, content)
	hasKey := func(key string) bool { return regexp.MustCompile(`(?m)(^|["{,] ?)` + key + `"?\s*:`).Match(content) }
	return len(WithoutOtherTools(objects)) > 0 || err != nil && hasKey("apiVersion") && hasKey("kind") && hasKey("metadata")
}

// WithoutOtherTools drops the objects that only look like Kubernetes' own. They configure a tool, and no API server has their kinds.
func WithoutOtherTools(objects []*unstructured.Unstructured) []*unstructured.Unstructured {
	groups := []string{"backstage.io", "eksctl.io", "k3d.io", "kind.x-k8s.io", "ksail.io", "kubeadm.k8s.io", "skaffold"}
	return slices.DeleteFunc(objects, func(object *unstructured.Unstructured) bool {
		return slices.Contains(groups, object.GroupVersionKind().Group)
	})
}

// WhyNotForCluster says why nobody meant a cluster to render a file. It is empty if someone may have.
// isDeployed reports whether a cluster reads anything in a directory: test may be the name of an environment.
func (s *Scan) WhyNotForCluster(file string, isDeployed func(dir string) bool) string {
	asides := regexp.MustCompile(`(?i)^(\..+|_.+|bootstrap|tests?|e2e|testdata|fixtures|templates?|examples?|samples?|archived?|deprecated` +
		`|docs?|hack|bin|scripts?|tools|setup|talos.*|ansible|terraform)$`)
	examples := regexp.MustCompile(`(?i)(^|[._-])(example|sample)s?[._-]`)
	switch {
	case !s.has(file):
		return "nothing applied it before it was deleted"
	case s.IsStarter(s.ChartOf(file)):
		return "it is a starter for `helm create`"
	case path.Ext(file) == ".tgz" && s.has(path.Join(path.Dir(file), "index.yaml")):
		return "it is published in a chart repository"
	case examples.MatchString(path.Base(file)) && !isDeployed(s.Abs(path.Dir(file))):
		return "its name says that it is an example"
	case path.Base(file) == "gotk-components.yaml" && !isDeployed(s.Abs(path.Dir(file))):
		return "`flux bootstrap` applies it before anything syncs it"
	case s.isCommentedOut(file):
		return "a kustomization.yaml has it commented out"
	}
	if builder := s.BuilderOf(file); s.IsComponent(builder) {
		return fmt.Sprintf("nothing uses the component %s yet", builder)
	}
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if s.syncedByArgo.Has(s.FromTop(dir)) && !isDeployed(s.Abs(dir)) {
			return "an Application of Argo CD syncs " + s.FromTop(dir)
		}
		if asides.MatchString(path.Base(dir)) && path.Base(path.Dir(dir)) != "clusters" && !isDeployed(s.Abs(dir)) {
			return fmt.Sprintf("the directory %s is taken not to be for Flux", dir)
		}
	}
	return ""
}

// IsComponent reports whether a directory, which may be "", is a kustomize component. Those are written for others to opt into.
func (d *Directory) IsComponent(dir string) bool {
	var k types.TypeMeta
	content, _ := d.Disk.Text(d.kustomizationFile(dir)) // There may be none.
	return dir != "" && yaml.Unmarshal(content, &k) == nil && k.Kind == types.ComponentKind
}

// IsOnlyOverlay reports whether the kustomization.yaml of a directory takes all its resources from elsewhere.
func (d *Directory) IsOnlyOverlay(dir string) bool {
	var k types.Kustomization
	content, _ := d.Disk.Text(d.kustomizationFile(dir)) // There may be none.
	return yaml.Unmarshal(content, &k) == nil && !slices.ContainsFunc(k.Resources, func(entry string) bool { return !strings.HasPrefix(path.Clean(entry), "../") })
}

// isCommentedOut reports whether a kustomization.yaml above a file has the file, or a directory of it, only in a comment.
// The comment may also name a Flux Kustomization in that directory.
func (d *Directory) isCommentedOut(file string) bool {
	entry := regexp.MustCompile(`(?m)^\s*#\s*-\s+(\S+)`)
	for dir := file; dir != "."; {
		dir = path.Dir(dir)
		content, _ := d.Disk.Text(d.kustomizationFile(dir)) // There may be none.
		for _, match := range entry.FindAllSubmatch(content, -1) {
			named := path.Join(dir, string(match[1]))
			if Contains(named, file) || path.Dir(named) != dir && Contains(path.Dir(named), file) {
				return true
			}
		}
	}
	return false
}

// isOfCI reports whether a file is in a directory of workflows, whose scripts may have manifests in them.
func isOfCI(file string) bool {
	return slices.ContainsFunc([]string{".github", ".gitlab", ".circleci", ".forgejo", ".gitea"}, func(dir string) bool { return Contains(dir, file) })
}

// BuilderOf returns the nearest directory above a file whose kustomization.yaml reads that file, or "".
func (d *Directory) BuilderOf(file string) string {
	for dir := file; dir != "."; {
		dir = path.Dir(dir)
		if d.kustomizationFile(dir) != "" && d.builds(dir, file) {
			return dir
		}
	}
	return ""
}

// builds reports whether the build of a directory reads a file.
func (d *Directory) builds(dir, file string) bool {
	_, found := slices.BinarySearch(d.tree.Build(d.Abs(dir)).Paths, d.Abs(file))
	return found
}
