package offline

import (
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/internal/diff/verdict"
)

// readSupplied reads the objects that exist only in the cluster. A file that cannot be used is an error: without its bans, the check would pass.
func readSupplied(files []string, namespace string) (supplied []*unstructured.Unstructured, err error) {
	for _, file := range files {
		objects, err := readObjects(file)
		if err != nil {
			return nil, fmt.Errorf("--supply: %w", err)
		}
		for _, object := range objects {
			object.SetNamespace(idOf(object, namespace).Namespace)
			if err := verdict.CheckRule(object); err != nil {
				return nil, fmt.Errorf("--supply: %s: %s: %w", file, idOf(object, namespace), err)
			}
		}
		supplied = append(supplied, objects...)
	}
	return supplied, nil
}

func readObjects(file string) ([]*unstructured.Unstructured, error) {
	data, err := fileset.ReadText(file)
	if err != nil {
		return nil, err
	}
	objects, err := render.Decode(file, data)
	// kubectl writes an empty list when it has found nothing.
	isEmptyList := regexp.MustCompile(`\bitems"?: *\[\s*\]`).Match(data)
	if err == nil && len(objects) == 0 && !isEmptyList {
		return nil, fmt.Errorf("%s has no Kubernetes object. Did the command that wrote it fail?", file)
	}
	return objects, err
}
