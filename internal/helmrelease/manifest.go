package helmrelease

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// maxParsedBytes bounds the YAML that one call parses, which takes many
// times its size in memory. etcd stores no object of half that size.
const maxParsedBytes = 4 << 20

// Objects parses the documents of a manifest that have a word which concerns
// the caller. Looking for words costs far less than parsing.
func Objects(manifest string, concerns func(word string) bool) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	var parsed, number int
	for document := range strings.SplitSeq(manifest, "\n---") {
		if number++; !hasWord(document, concerns) {
			continue
		}
		if parsed += len(document); parsed > maxParsedBytes {
			return nil, fmt.Errorf("the manifest has more than the limit of %d MiB to parse", maxParsedBytes>>20)
		}
		found, err := parse(document)
		if err != nil {
			return nil, fmt.Errorf("document %d of the manifest is no Kubernetes object", number) // err would quote it
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

func hasWord(document string, concerns func(string) bool) bool {
	separates := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '.' && r != '_'
	}
	for word := range strings.FieldsFuncSeq(document, separates) {
		if concerns(word) {
			return true
		}
	}
	return false
}

func parse(document string) ([]*unstructured.Unstructured, error) {
	encoded, err := yaml.YAMLToJSON([]byte(document))
	obj := &unstructured.Unstructured{}
	if err == nil {
		err = json.Unmarshal(encoded, &obj.Object)
	}
	switch {
	case err != nil || len(obj.Object) == 0:
		return nil, err
	case obj.GetKind() == "":
		return nil, errors.New("no kind")
	case !obj.IsList():
		return []*unstructured.Unstructured{obj}, nil
	}
	list, err := obj.ToList()
	if err != nil {
		return nil, err
	}
	objects := make([]*unstructured.Unstructured, len(list.Items))
	for i := range list.Items {
		objects[i] = &list.Items[i]
	}
	return objects, nil
}
