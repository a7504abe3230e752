package redact_test

import (
	"encoding/json"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
)

func TestPair(t *testing.T) {
	var secrets redact.Values
	secrets.Add(map[string]any{"password": "new-password", "pin": "42"})

	for name, tc := range map[string]struct{ before, after, wantBefore, wantAfter string }{
		"a Secret shows which key changed": {
			"{apiVersion: v1, kind: Secret, data: {a: eA==, b: eQ==}}", "{apiVersion: v1, kind: Secret, data: {a: eA==, b: eg==, c: eA==}}",
			"{apiVersion: v1, kind: Secret, data: {a: '***', b: '*** (before)'}}", "{apiVersion: v1, kind: Secret, data: {a: '***', b: '*** (after)', c: '***'}}",
		},
		"a Secret's value that imitates the mask": {
			"{apiVersion: v1, kind: Secret, stringData: {a: '***'}}", "{apiVersion: v1, kind: Secret, stringData: {a: hunter2}}",
			"{apiVersion: v1, kind: Secret, stringData: {a: '*** (before)'}}", "{apiVersion: v1, kind: Secret, stringData: {a: '*** (after)'}}",
		},
		"a copy of a Secret in an annotation": {
			`{apiVersion: v1, kind: Secret, metadata: {annotations: {a: b, original: '{"data":{"a":"eA=="}}'}}}`, "{apiVersion: v1, kind: Secret}",
			"{apiVersion: v1, kind: Secret, metadata: {annotations: {a: b, original: '***'}}}", "{apiVersion: v1, kind: Secret}",
		},
		"the old value of a rotated secret": {
			"{env: [{name: DB, value: 'u:old-password@db'}]}", "{env: [{name: NEW, value: '142'}, {name: DB, value: 'u:new-password@db'}]}",
			"{env: [{name: DB, value: '*** (before)'}]}", "{env: [{name: NEW, value: '142'}, {name: DB, value: '*** (after)'}]}",
		},
		"a rotated secret that moved in a list": {
			"{args: [-v, -p=old-password]}", "{args: [-p=new-password, -v]}",
			"{args: [-v, '*** (before)']}", "{args: ['*** (after)', -v]}",
		},
		"short values and base64": {
			"{pin: 42, port: 4242}", "{pin: 42, port: 4242, token: bmV3LXBhc3N3b3Jk}",
			"{pin: '***', port: 4242}", "{pin: '***', port: 4242, token: '***'}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			original := parse(t, tc.before)
			before, after := secrets.Pair(original, parse(t, tc.after))
			for got, want := range map[*unstructured.Unstructured]string{before: tc.wantBefore, after: tc.wantAfter, original: tc.before} {
				if encode(t, got) != encode(t, parse(t, want)) {
					t.Errorf("got %s, want %s", encode(t, got), want)
				}
			}
		})
	}
}

func TestText(t *testing.T) {
	var secrets redact.Values
	secrets.Add([]any{"hunter2", "hunter2-and-more", "42"})
	got := secrets.Text(`line 42: invalid value "42" near hunter2-and-more`)
	if want := `line 42: invalid value "***" near ***`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), &object.Object); err != nil {
		t.Fatal(err)
	}
	return object
}

func encode(t *testing.T, object *unstructured.Unstructured) string {
	t.Helper()
	encoded, err := json.Marshal(object.Object)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

func FuzzPair(f *testing.F) {
	f.Add(`{"a":"u:hunter2@db"}`, `{"a":["hunter2"]}`)
	f.Add(`{"a":[{"name":"hunter2"},"b"]}`, `{"a":["b",{"name":"hunter2","c":null}]}`)
	f.Add(`{"data":{"hunter2":"a"}}`, `{}`)
	f.Fuzz(func(t *testing.T, beforeJSON, afterJSON string) {
		var before, after unstructured.Unstructured
		if json.Unmarshal([]byte(beforeJSON), &before.Object) != nil || json.Unmarshal([]byte(afterJSON), &after.Object) != nil {
			return
		}
		var secrets redact.Values
		secrets.Add("hunter2")
		shownBefore, shownAfter := secrets.Pair(&before, &after)
		if shown := encode(t, shownBefore) + encode(t, shownAfter); strings.Contains(shown, "hunter2") {
			t.Errorf("the secret shows in %s", shown)
		}
	})
}
