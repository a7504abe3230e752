package config

import (
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/fluxguard/fluxguard/test/must"
)

func TestTheSchemaForEditorsHasEveryField(t *testing.T) {
	type node struct{ Properties map[string]node }
	var schema node
	must.Succeed(t, json.Unmarshal(must.Value(os.ReadFile("../../schemas/fluxguard.json")), &schema))
	for goType, described := range map[reflect.Type]node{reflect.TypeFor[file](): schema, reflect.TypeFor[Diff](): schema.Properties["diff"]} {
		var keys []string
		for field := range goType.Fields() {
			keys = append(keys, field.Tag.Get("json"))
		}
		if got := slices.Sorted(maps.Keys(described.Properties)); !slices.Equal(got, slices.Sorted(slices.Values(keys))) {
			t.Errorf("the schema has %v, and %s has %v", got, goType, keys)
		}
	}
}

func TestAVersionWithoutQuotesIsNotMisread(t *testing.T) {
	_, err := Parse([]byte("diff: {kubeVersion: 1.30}"))
	must.Error(t, err, "in quotes")
}
