package guard

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/kinds"
)

// podSpecOf returns an object's pod spec. isWorkload is false if its kind has none.
func podSpecOf(obj *unstructured.Unstructured) (spec map[string]any, isWorkload bool) {
	kind := kinds.Of(obj.GroupVersionKind().GroupKind())
	if !kind.IsWorkload() {
		return nil, false
	}
	found, _, _ := unstructured.NestedFieldNoCopy(obj.Object, strings.Split(kind.PodSpec, ".")...)
	spec, _ = found.(map[string]any)
	return spec, true
}

// Image is one use of an image in a workload.
type Image struct {
	// Where is "container web" or "volume models".
	Where     string
	Reference string
}

// Images returns the images of a workload's containers, init and ephemeral
// containers and volumes. For another kind it returns every field named image, and those of its row in the table of kinds.
func Images(obj *unstructured.Unstructured) []Image {
	if obj == nil {
		return nil
	}
	spec, isWorkload := podSpecOf(obj)
	if !isWorkload {
		images := imageFields("spec", obj.Object["spec"])
		for _, image := range declaredImages(kinds.Of(obj.GroupVersionKind().GroupKind()), obj) {
			if !slices.Contains(images, image) {
				images = append(images, image)
			}
		}
		return images
	}
	var images []Image
	collect := func(list, noun string, field ...string) {
		items, _ := spec[list].([]any)
		for _, item := range items {
			fields, _ := item.(map[string]any)
			itemName, _ := fields["name"].(string)
			if reference, _, _ := unstructured.NestedString(fields, field...); reference != "" {
				images = append(images, Image{Where: noun + " " + itemName, Reference: reference})
			}
		}
	}
	collect("containers", "container", "image")
	collect("initContainers", "init container", "image")
	collect("ephemeralContainers", "ephemeral container", "image")
	collect("volumes", "volume", "image", "reference")
	return images
}

// ImagesOf returns the images that the poison rule judges in an object, whose row of the table of kinds it takes.
func ImagesOf(kind kinds.Kind, obj *unstructured.Unstructured) []Image {
	if kind.IsWorkload() {
		return Images(obj)
	}
	return declaredImages(kind, obj)
}

func declaredImages(kind kinds.Kind, obj *unstructured.Unstructured) (images []Image) {
	if obj == nil {
		return nil
	}
	for _, path := range kind.ImagePaths() {
		for _, reference := range stringsAt(obj.Object, path) {
			images = append(images, Image{Where: strings.ReplaceAll(strings.Join(path, "."), "[]", ""), Reference: reference})
		}
	}
	return images
}

// stringsAt takes one of [kinds.Kind.ImagePaths].
func stringsAt(value any, path []string) (found []string) {
	if len(path) == 0 {
		if text, _ := value.(string); text != "" {
			return []string{text}
		}
		return nil
	}
	fields, _ := value.(map[string]any)
	name, isList := strings.CutSuffix(path[0], "[]")
	if !isList {
		return stringsAt(fields[name], path[1:])
	}
	items, _ := fields[name].([]any)
	for _, item := range items {
		found = append(found, stringsAt(item, path[1:])...)
	}
	return found
}

func imageFields(path string, value any) []Image {
	var images []Image
	switch value := value.(type) {
	case string, int64, float64, bool: // YAML reads an unquoted tag such as 1.2 as a number.
		if strings.HasSuffix(path, ".image") || strings.Contains(path, ".image.") {
			images = append(images, Image{Where: path, Reference: fmt.Sprint(value)})
		}
	case []any:
		for _, item := range value {
			images = append(images, imageFields(path, item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			images = append(images, imageFields(path+"."+key, value[key])...)
		}
	}
	return images
}
