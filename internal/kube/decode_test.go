package kube

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

func TestOnePassDecodesAsClientGoDoes(t *testing.T) {
	const (
		pod    = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "generation": 9007199254740993}, "spec": {"share": 0.5}}`
		status = `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 410}`
	)
	theirs := dynamic.ConfigFor(&rest.Config{}).NegotiatedSerializer.SupportedMediaTypes()[0].Serializer
	event := func() runtime.Object { return nil }
	object := func() runtime.Object { return &unstructured.Unstructured{} }
	list := func() runtime.Object { return &unstructured.UnstructuredList{} }
	for name, c := range map[string]struct {
		data string
		into func() runtime.Object
	}{
		"an object":                 {pod, object},
		"an event's object":         {pod, event},
		"an event's error":          {status, event},
		"a status for an object":    {status, object},
		"a list of a built-in kind": {`{"apiVersion": "v1", "kind": "PodList", "metadata": {"continue": "x"}, "items": [{"metadata": {"name": "a"}}, {}]}`, list},
		"a list of a custom kind":   {`{"apiVersion": "example.com/v1", "kind": "Things", "items": [{"apiVersion": "example.com/v1", "kind": "Thing"}]}`, list},
		"an empty list":             {`{"apiVersion": "v1", "kind": "PodList", "items": []}`, list},
		"no kind":                   {`{"metadata": {}}`, object},
		"a proxy's page":            {`<html>`, list},
	} {
		want, _, wantErr := theirs.Decode([]byte(c.data), nil, c.into())
		got, _, err := onePassDecoder{theirs}.Decode([]byte(c.data), nil, c.into())
		if (err == nil) != (wantErr == nil) || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %#v, %v\nwant %#v, %v", name, got, err, want, wantErr)
		}
	}
}
