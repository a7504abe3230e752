package cli

import (
	"cmp"
	"errors"
	"strings"

	"k8s.io/cli-runtime/pkg/resource"

	"github.com/fluxguard/fluxguard/pkg/owners"
)

// given reports whether the command line names any target.
func (t *targets) given(args []string) bool {
	return len(args)+len(t.workloads)+len(t.files.Filenames) > 0 || t.files.Kustomize != "" || t.selector != "" || t.all
}

// identify is resolve for commands that also take a missing object, and
// helm/NAME. It reads the cluster only for the targets that are not KIND/NAME.
func (t *targets) identify(c *cluster, args []string) ([]owners.ID, error) {
	var ids []owners.ID
	var others []string
	for _, arg := range args {
		namespace, target, _ := splitV1(arg)
		namespace = cmp.Or(namespace, c.namespace)
		switch kind, name, isPair := strings.Cut(target, "/"); {
		case !isPair:
			others = append(others, arg)
		case strings.EqualFold(kind, owners.Helm) && name != "":
			ids = append(ids, owners.ID{Kind: owners.Helm, Namespace: namespace, Name: name})
		default:
			infos, err := resource.NewBuilder(c.flags).Unstructured().NamespaceParam(namespace).
				ResourceTypeOrNameArgs(false, target).RequireObject(false).Do().Infos()
			if err != nil {
				return nil, err
			}
			for _, info := range infos {
				kind := info.Mapping.GroupVersionKind
				ids = append(ids, owners.ID{Group: kind.Group, Kind: kind.Kind, Namespace: info.Namespace, Name: info.Name})
			}
		}
	}
	if !t.given(others) {
		return ids, nil
	}
	objects, errs := t.resolve(c, others)
	for _, object := range objects {
		ids = append(ids, owners.IDOf(object))
	}
	return ids, errors.Join(errs...)
}
