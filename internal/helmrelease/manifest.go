package helmrelease

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/panics"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

const separator = "\n---"

// maxParsedBytes bounds the YAML that one call parses, which takes many
// times its size in memory. etcd stores no object of half that size.
const maxParsedBytes = 4 << 20

const maxWorkers = 4

// errNoObject stands for the parser's error, which would quote the manifest.
var errNoObject = errors.New("the manifest has a document that is no Kubernetes object")

// Objects parses what the rules need of a manifest. Looking for words costs far less than parsing.
func Objects(manifest string, needs guard.ManifestNeeds) ([]*unstructured.Unstructured, error) {
	wanted := neededDocuments(manifest, needs)
	var size int
	for _, document := range wanted {
		size += len(document)
	}
	if size > maxParsedBytes {
		return nil, fmt.Errorf("the manifest has more than the limit of %d MiB to parse", maxParsedBytes>>20)
	}
	parsed := make([][]*unstructured.Unstructured, len(wanted))
	var parsing errgroup.Group
	workers := min(runtime.GOMAXPROCS(0), maxWorkers, len(wanted))
	for worker := range workers {
		parsing.Go(func() (err error) {
			defer panics.Catch(&err)
			for i := worker; i < len(wanted) && err == nil; i += workers {
				parsed[i], err = parse(wanted[i])
			}
			return err
		})
	}
	if parsing.Wait() != nil {
		return nil, errNoObject
	}
	return slices.Concat(parsed...), nil
}

// neededDocuments falls back on the shortest document that names the HelmRelease behind the manifest.
func neededDocuments(manifest string, needs guard.ManifestNeeds) []string {
	var wanted []string
	var shortest string
	for text := range strings.SplitSeq(manifest, separator) {
		isShorter := shortest == "" || len(text) < len(shortest)
		switch {
		case hasWord(text, needs.Word):
			wanted = append(wanted, text)
		case needs.EveryObject:
			wanted = append(wanted, withoutSpec(text))
		case isShorter && strings.Contains(text, flux.NameLabel(flux.HelmRelease)):
			shortest = text
		}
	}
	if len(wanted) == 0 && shortest != "" {
		return []string{withoutSpec(shortest)}
	}
	return wanted
}

// withoutSpec cuts off a spec that is the last field, as it is in nearly every chart.
func withoutSpec(text string) string {
	head, spec, found := strings.Cut(text, "\nspec:\n")
	isBlockStyle := strings.Contains("\n"+head, "\nkind: ")
	if !found || !isBlockStyle {
		return text
	}
	for line := range strings.Lines(spec) {
		if startsField := !strings.ContainsAny(line[:1], " #\n"); startsField {
			return text
		}
	}
	return head + "\n"
}

// Start returns the first few documents of a manifest, or nothing for a short one.
func Start(manifest string) string {
	const startBytes = 32 << 10
	if len(manifest) < 4*startBytes {
		return ""
	}
	end := strings.LastIndex(manifest[:startBytes], separator)
	return manifest[:max(end, 0)]
}

// EachObject visits every object of a manifest.
func EachObject(manifest string, visit func(*unstructured.Unstructured)) error {
	for document := range strings.SplitSeq(manifest, separator) {
		objects, err := parse(document)
		if err != nil {
			return errNoObject
		}
		for _, obj := range objects {
			visit(obj)
		}
	}
	return nil
}

func hasWord(document string, concerns func(string) bool) bool {
	for word := range strings.FieldsFuncSeq(document, guard.IsWordSeparator) {
		if concerns(word) {
			return true
		}
	}
	return false
}

func parse(document string) ([]*unstructured.Unstructured, error) {
	fields, err := decodeYAML(document)
	obj := &unstructured.Unstructured{Object: fields}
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
