package helmrelease

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

const separator = "\n---"

// maxParsedBytes bounds the YAML that one call parses, which takes many
// times its size in memory. etcd stores no object of half that size.
const maxParsedBytes = 4 << 20

// Objects parses the documents of a manifest that have a word which concerns
// the caller. Looking for words costs far less than parsing.
func Objects(manifest string, concerns func(word string) bool) ([]*unstructured.Unstructured, error) {
	var wanted []string
	var size int
	for document := range strings.SplitSeq(manifest, separator) {
		if hasWord(document, concerns) {
			wanted, size = append(wanted, document), size+len(document)
		}
	}
	if size > maxParsedBytes {
		return nil, fmt.Errorf("the manifest has more than the limit of %d MiB to parse", maxParsedBytes>>20)
	}
	var objects []*unstructured.Unstructured
	err := EachObject(strings.Join(wanted, separator), func(obj *unstructured.Unstructured) { objects = append(objects, obj) })
	return objects, err
}

// EachObject visits every object of a manifest.
func EachObject(manifest string, visit func(*unstructured.Unstructured)) error {
	for document := range strings.SplitSeq(manifest, separator) {
		objects, err := parse(document)
		if err != nil {
			return errors.New("the manifest has a document that is no Kubernetes object") // err would quote it
		}
		for _, obj := range objects {
			visit(obj)
		}
	}
	return nil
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
