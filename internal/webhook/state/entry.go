package state

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// entry stands in for an object in the store of an informer. There is one for each volume claim and each ban, so it is small.
type entry struct {
	// key is the namespace and the name, as the store joins them.
	key string
	// summaries has an item for each view, up to the last one that has the object. An item is nil if its view leaves the object out.
	summaries []any
}

func newEntry(obj *unstructured.Unstructured, views []anyView) *entry {
	e := &entry{key: cache.MetaObjectToName(obj).String()}
	for i, v := range views {
		if summary := v.summarize(obj); summary != nil {
			e.summaries = append(e.summaries, make([]any, i+1-len(e.summaries))...)
			e.summaries[i] = summary
		}
	}
	return e
}

func (e *entry) id(kind schema.GroupKind) objmeta.ID {
	namespace, name, _ := cache.SplitMetaNamespaceKey(e.key) // No name has a slash.
	return objmeta.ID{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
}

// GetObjectKind and DeepCopyObject let a list carry entries in the place of objects. An entry never changes.
func (*entry) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (e *entry) DeepCopyObject() runtime.Object { return e }
