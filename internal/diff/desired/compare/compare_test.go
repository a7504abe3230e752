package compare_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/fluxguard/fluxguard/internal/diff/desired/compare"
)

// FuzzManagedFields reads any fieldsV1, which clients may write themselves.
// Agreement with the API server is tested in test/drift.
func FuzzManagedFields(f *testing.F) {
	f.Add(`{"f:spec":{"f:env":{"k:{\"name\":\"a\"}":{".":{},"f:value":{}}}}}`)
	f.Add(`{"f:spec":{"f:set":{"v:\"a\"":{}},"f:map":{"f:a/b":{}},"f:size":{}}}`)
	f.Add(`{"f:spec":{"f:env":{"k:broken":{},"k:null":{},"k:[]":7},"f:size":{"k:{}":{}},"f:map":{"v:1":{}}}}`)
	f.Add(`{}`)
	f.Fuzz(func(t *testing.T, fieldsV1 string) {
		var fields map[string]any
		if json.Unmarshal([]byte(fieldsV1), &fields) != nil {
			return
		}
		object := func(spec string) *unstructured.Unstructured {
			o := &unstructured.Unstructured{}
			if err := o.UnmarshalJSON([]byte(`{"apiVersion":"v1","kind":"A","spec":` + spec + `}`)); err != nil {
				t.Fatal(err)
			}
			o.Object["metadata"] = map[string]any{"managedFields": []any{
				map[string]any{"manager": "alice", "operation": "Update", "apiVersion": "v1", "fieldsV1": fields},
			}}
			return o
		}
		live := object(`{"size":1,"set":["a","b"],"map":{"a/b":"c"},"env":[{"name":"a","value":"1"},{"name":"b"}]}`)
		wanted := object(`{"size":2,"set":["a","c"],"map":{"d~":"e"},"env":[{"name":"a","value":"2"}]}`)

		if found := compare.Local(live, live, compare.Options{FieldManager: "flux"}); len(found) > 0 {
			t.Errorf("an object differs from itself: %+v", found)
		}
		differences := compare.Exact(wanted, live)
		resolved, err := compare.Resolve(live, differences)
		if err != nil || len(differences) == 0 {
			t.Fatalf("resolving %+v: %v", differences, err)
		}
		if left := compare.Exact(wanted, resolved); len(left) > 0 {
			t.Errorf("resolving %+v left %+v", differences, left)
		}
	})
}
