package render

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// Decode reads the Kubernetes objects in YAML or JSON, as kubectl and Helm
// would. It opens Lists and passes over documents that are not objects.
func Decode(name string, data []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := kubeyaml.NewYAMLOrJSONDecoder(bytes.NewReader(data), 4096)
	for {
		var raw runtime.RawExtension // For apimachinery's json, which keeps integers whole.
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, cmp.Or(syntaxError(name, data), fmt.Errorf("%s: %s", name, withoutQuotedInput(err.Error())))
		}
		var fields map[string]any
		if json.Unmarshal(raw.Raw, &fields) != nil {
			continue
		}
		found, err := objectsIn(fields)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		objects = append(objects, found...)
	}
}

func objectsIn(fields map[string]any) ([]*unstructured.Unstructured, error) {
	object := &unstructured.Unstructured{Object: fields}
	items, isList := fields["items"].([]any)
	switch {
	case object.GetName() != "" && (object.GetAPIVersion() == "") != (object.GetKind() == ""):
		return nil, fmt.Errorf("%s needs both apiVersion and kind", object.GetName())
	case object.GetAPIVersion() == "" || object.GetKind() == "":
		return nil, nil
	case strings.HasSuffix(object.GetKind(), "List") && (isList || object.GetName() == ""):
		var objects []*unstructured.Unstructured
		for _, item := range items {
			fields, _ := item.(map[string]any)
			found, err := objectsIn(fields)
			if err != nil {
				return nil, err
			}
			objects = append(objects, found...)
		}
		return objects, nil
	case object.GetName() == "" && object.GetGenerateName() == "":
		return nil, fmt.Errorf("a %s has no metadata.name", object.GetKind())
	}
	return []*unstructured.Unstructured{object}, nil
}

// syntaxError returns a file's first YAML error, if any. Kubernetes' and
// kustomize's readers count lines from the start of a document; this counts
// from the start of the file.
func syntaxError(name string, data []byte) error {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			cause := strings.TrimPrefix(strings.TrimPrefix(err.Error(), "yaml: "), "unmarshal errors:\n  ")
			if bytes.Contains(data, []byte("Secret")) { // A password may read as an alias, a tag or a key.
				cause = regexp.MustCompile(" ('.*'|`.*`)").ReplaceAllString(cause, "")
			}
			cause = withoutQuotedInput(cause)
			if !strings.HasPrefix(cause, "line ") && !strings.Contains(cause, "anchor") && !strings.Contains(cause, "aliasing") {
				cause = "line 1: " + cause // The parser leaves out a line number of zero.
			}
			return fmt.Errorf("%s: %s", name, cause)
		}
	}
}
