package kube

import (
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// newDynamic returns a dynamic client that parses each answer once. client-go's own parses a list five times,
// which for a thousand managers takes longer than a round trip to another continent.
func newDynamic(config *rest.Config, httpClient *http.Client) (dynamic.Interface, error) {
	config = dynamic.ConfigFor(config)
	config.GroupVersion, config.NegotiatedSerializer = nil, onePassSerializer{config.NegotiatedSerializer}
	client, err := rest.UnversionedRESTClientForConfigAndClient(config, httpClient)
	return dynamic.New(client), err
}

type onePassSerializer struct{ runtime.NegotiatedSerializer }

func (s onePassSerializer) DecoderToVersion(decoder runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return onePassDecoder{s.NegotiatedSerializer.DecoderToVersion(decoder, version)}
}

// onePassDecoder leaves to client-go's decoder all that is no plain object or list, such as a Status.
type onePassDecoder struct{ runtime.Decoder }

func (d onePassDecoder) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	list, wantsList := into.(*unstructured.UnstructuredList)
	object, wantsObject := into.(*unstructured.Unstructured)
	decoded := &unstructured.Unstructured{}
	if !wantsList && !wantsObject && into != nil || Unmarshal(data, (*Fields)(&decoded.Object)) != nil {
		return d.Decoder.Decode(data, defaults, into)
	}
	kind := decoded.GroupVersionKind()
	switch {
	case kind.Kind == "" || kind.Kind == "Status":
		return d.Decoder.Decode(data, defaults, into)
	case wantsList:
		splitList(decoded, list)
		return list, &kind, nil
	case wantsObject:
		*object = *decoded
		return object, &kind, nil
	}
	return decoded, &kind, nil
}

// splitList also gives the items their kind, which a list of one of Kubernetes' own kinds leaves out.
func splitList(whole *unstructured.Unstructured, into *unstructured.UnstructuredList) {
	items, _ := whole.Object["items"].([]any)
	delete(whole.Object, "items")
	into.Object, into.Items = whole.Object, make([]unstructured.Unstructured, len(items))
	for i, fields := range items {
		item := &into.Items[i]
		if item.Object, _ = fields.(map[string]any); item.GetKind() == "" {
			item.SetAPIVersion(whole.GetAPIVersion())
			item.SetKind(strings.TrimSuffix(whole.GetKind(), "List"))
		}
	}
}
