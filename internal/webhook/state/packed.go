package state

import (
	"slices"

	"github.com/klauspost/compress/s2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/fluxguard/fluxguard/internal/kube"
)

// packed is an object as compressed JSON, a twentieth of its size as maps. Few requests need to open one.
type packed []byte

func pack(obj *unstructured.Unstructured) packed {
	encoded, _ := json.Marshal(obj.Object)             // It came from JSON.
	return slices.Clone(s2.EncodeBetter(nil, encoded)) // The encoder leaves room for the worst case.
}

func (p packed) open() (*unstructured.Unstructured, error) {
	var fields kube.Fields
	err := unpack(p, &fields)
	return &unstructured.Unstructured{Object: fields}, err
}

func unpack[T any](p packed, into *T) error {
	encoded, err := s2.Decode(nil, p)
	if err != nil {
		return err
	}
	return kube.Unmarshal(encoded, into)
}
