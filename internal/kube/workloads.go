package kube

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

func newBuiltIn(config *rest.Config, httpClient *http.Client) (rest.Interface, error) {
	config = rest.CopyConfig(config)
	config.GroupVersion, config.NegotiatedSerializer = nil, scheme.Codecs.WithoutConversion()
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON
	return rest.UnversionedRESTClientForConfigAndClient(config, httpClient)
}

// builtInObject is an object of one of Kubernetes' own kinds.
type builtInObject interface {
	runtime.Object
	metav1.Object
}

// EachWorkload is Each for a search of images. isWanted gets each image of a workload, and the ID that a Pod reports for it.
// A workload with a wanted image is visited as an [unstructured.Unstructured]. Any other may come in its Go type, which takes a tenth of the time.
func (c *Client) EachWorkload(ctx context.Context, q Query, isWanted func(image string) bool, visit func(objmeta.Object)) error {
	mapping, namespace, err := c.locate(q.Kind, q.Namespace)
	if err != nil || !scheme.Scheme.Recognizes(mapping.GroupVersionKind) {
		return c.Each(ctx, q, func(obj *unstructured.Unstructured) { visit(obj) })
	}
	api := path.Join("/apis", mapping.Resource.Group, mapping.Resource.Version)
	if mapping.Resource.Group == "" {
		api = path.Join("/api", mapping.Resource.Version)
	}
	list := func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.builtIn.Get().AbsPath(api).Namespace(namespace).Resource(mapping.Resource.Resource).
			SpecificallyVersionedParams(&options, scheme.ParameterCodec, mapping.Resource.GroupVersion()).Do(ctx).Get()
	}
	var conversionErr error
	err = paged(ctx, q, c.pageSize(q, farWorkloadPage), list, func(obj builtInObject) {
		obj.GetObjectKind().SetGroupVersionKind(mapping.GroupVersionKind)
		if !hasImage(reflect.ValueOf(obj), isWanted) {
			visit(obj)
		} else if fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj); err != nil {
			conversionErr = err
		} else {
			visit(&unstructured.Unstructured{Object: fields})
		}
	})
	return cmp.Or(err, conversionErr)
}

// hasImage looks wherever Kubernetes' types have an image, so that it need not know where each kind has its containers.
func hasImage(value reflect.Value, isWanted func(image string) bool) bool {
	switch value = reflect.Indirect(value); {
	case value.Kind() == reflect.Slice && value.Type().Elem().Kind() == reflect.Struct:
		for i := range value.Len() {
			if hasImage(value.Index(i), isWanted) {
				return true
			}
		}
	case value.Kind() == reflect.Struct && value.CanAddr() && value.CanInterface():
		switch typed := value.Addr().Interface().(type) {
		case *metav1.ObjectMeta:
			return false
		case *corev1.Container:
			return isWanted(typed.Image)
		case *corev1.EphemeralContainerCommon:
			return isWanted(typed.Image)
		case *corev1.ImageVolumeSource:
			return isWanted(typed.Reference)
		case *corev1.ContainerStatus:
			return isWanted(typed.ImageID)
		}
		for i := range value.NumField() {
			if hasImage(value.Field(i), isWanted) {
				return true
			}
		}
	}
	return false
}
