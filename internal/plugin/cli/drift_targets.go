package cli

import (
	"cmp"
	"errors"
	"strings"

	"k8s.io/cli-runtime/pkg/resource"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// given reports whether the command line names any target.
func (t *targets) given(args []string) bool {
	return len(args)+len(t.workloads) > 0 || t.inFiles() || t.byMatch()
}

func (t *targets) inFiles() bool { return len(t.files.Filenames) > 0 || t.files.Kustomize != "" }

func (t *targets) byMatch() bool { return t.selector != "" || t.all }

// selection is resolve for commands that also take a missing object, and
// helm/NAME. It reads the cluster only for targets that are in no file and not KIND/NAME.
func (t *targets) selection(c *cluster, args []string) (desired.Selection, error) {
	selection := desired.Selection{Matched: t.byMatch()}
	builder := func(namespace string) *resource.Builder {
		return resource.NewBuilder(c.flags).Unstructured().NamespaceParam(namespace).DefaultNamespace().RequireObject(false)
	}
	var builders []*resource.Builder
	var others []string
	for _, arg := range args {
		namespace, target, _ := splitV1(arg)
		namespace = cmp.Or(namespace, c.Namespace)
		switch kind, name, isPair := strings.Cut(target, "/"); {
		case !isPair:
			others = append(others, arg)
		case strings.EqualFold(kind, flux.Helm) && name != "":
			selection.Targets = append(selection.Targets, objmeta.ID{Kind: flux.Helm, Namespace: namespace, Name: name})
		default:
			builders = append(builders, builder(namespace).ResourceTypeOrNameArgs(false, target))
		}
	}
	rest := *t
	if t.inFiles() && !t.byMatch() {
		builders = append(builders, builder(c.Namespace).FilenameParam(c.explicitNamespace, &t.files).Flatten())
		rest.files = resource.FilenameOptions{}
	}
	for _, b := range builders {
		infos, err := b.Do().Infos()
		if err != nil {
			return selection, err
		}
		for _, info := range infos {
			kind := info.Mapping.GroupVersionKind
			selection.Targets = append(selection.Targets, objmeta.ID{Group: kind.Group, Kind: kind.Kind, Namespace: info.Namespace, Name: info.Name})
		}
	}
	if len(selection.Targets) > 0 && !rest.given(others) {
		return selection, nil
	}
	objects, errs := rest.resolve(c, others)
	for _, object := range objects {
		selection.Targets = append(selection.Targets, objmeta.IDOf(object))
	}
	return selection, errors.Join(errs...)
}
