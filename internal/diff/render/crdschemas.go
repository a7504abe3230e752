package render

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// The schemas of CRDs are most of what a cluster's root builds, and every cluster has the same ones. So a build gets a
// stand-in for each, and the schema is parsed once and put back afterwards. A build that touches a stand-in is repeated without them.

const (
	schemaField = "openAPIV3Schema"
	standInKey  = "fluxguard-schema"
)

// setAside has the YAML of each schema, by its digest.
type setAside map[string][]byte

// takeSchemas returns a file with a stand-in for each schema that is written as a block, and their number.
func (s setAside) takeSchemas(file []byte) (kept []byte, taken int) {
	const start = " " + schemaField + ":\n"
	for ; ; taken++ {
		before, rest, found := bytes.Cut(file, []byte(start))
		if !found {
			return append(kept, file...), taken
		}
		inside := bytes.Repeat([]byte(" "), len(before)-bytes.LastIndexByte(before, '\n')+1)
		var length int
		for line := range bytes.Lines(rest) {
			if !bytes.HasPrefix(line, inside) && len(bytes.TrimSpace(line)) > 0 {
				break
			}
			length += len(line)
		}
		digest := fmt.Sprintf("sha-%x", sha256.Sum256(rest[:length]))
		s[digest] = rest[:length]
		kept, file = fmt.Appendf(append(kept, before...), " %s: {%s: %s}\n", schemaField, standInKey, digest), rest[length:]
	}
}

// CRDVersions returns the versions of a CRD, and not a copy, which would take all the schemas.
func CRDVersions(crd *unstructured.Unstructured) (versions []map[string]any) {
	found, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	items, _ := found.([]any)
	for _, item := range items {
		if fields, isMap := item.(map[string]any); isMap {
			versions = append(versions, fields)
		}
	}
	return versions
}

// standInsOf returns the fields that have a stand-in which is still as it was.
func standInsOf(objects []*unstructured.Unstructured) (holders []map[string]any) {
	for _, object := range objects {
		for _, version := range CRDVersions(object) {
			holder, _ := version["schema"].(map[string]any)
			standIn, _ := holder[schemaField].(map[string]any)
			if _, isStandIn := standIn[standInKey].(string); isStandIn && len(standIn) == 1 {
				holders = append(holders, holder)
			}
		}
	}
	return holders
}

// restoreSchemas puts the schemas back. Objects share them, so nothing may change one.
func (r *Renderer) restoreSchemas(objects []*unstructured.Unstructured, schemas setAside) error {
	for _, holder := range standInsOf(objects) {
		digest := holder[schemaField].(map[string]any)[standInKey].(string)
		schema, err := r.schemas.Get(digest, func() (map[string]any, error) { return parseSchema(schemas[digest]) })
		if err != nil {
			return err
		}
		holder[schemaField] = schema
	}
	return nil
}

// parseSchema gives the same values as [toObject].
func parseSchema(text []byte) (schema map[string]any, err error) {
	node, err := yaml.Parse(string(text))
	if err != nil {
		return nil, err
	}
	encoded, err := toJSON(node)
	if err == nil {
		err = json.Unmarshal(encoded, &schema)
	}
	return schema, err
}
