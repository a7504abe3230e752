package render

import (
	_ "embed"

	"sigs.k8s.io/kustomize/kyaml/openapi"
)

//go:generate go run ./gen mergekeys.json

// mergeKeys says which lists of Kubernetes' kinds a patch merges, and by which keys. A build reads nothing else of kustomize's schema.
//
//go:embed mergekeys.json
var mergeKeys string

// useMergeKeys spares this process the parsing of kustomize's whole schema, which takes longer than most builds.
func useMergeKeys() error {
	openapi.SuppressBuiltInSchemaUse()
	return openapi.AddSchema([]byte(mergeKeys))
}
