package render

import (
	"encoding/base64"
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/render/worker"
	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
)

// asStored returns a copy of an object as the API server would store it, which a Secret from Git has not been through.
// Its stringData has become data, and its base64 has no line breaks.
func asStored(object *unstructured.Unstructured) *unstructured.Unstructured {
	stored := object.DeepCopy()
	if data, _ := stored.Object["data"].(map[string]any); redact.IsSecret(stored) {
		for key, value := range data {
			if encoded, isText := value.(string); isText {
				data[key] = strings.NewReplacer("\r", "", "\n", "").Replace(encoded)
			}
		}
	}
	plain, _, _ := unstructured.NestedStringMap(stored.Object, "stringData")
	if _, hasData := stored.Object["data"].(map[string]any); !hasData && len(plain) > 0 {
		delete(stored.Object, "data") // It may be null.
	}
	for key, value := range plain {
		_ = unstructured.SetNestedField(stored.Object, base64.StdEncoding.EncodeToString([]byte(value)), "data", key) // data is a map, or absent.
	}
	if len(plain) > 0 {
		delete(stored.Object, "stringData")
	}
	return stored
}

// SecretData returns the plain values of a Secret, which may be nil. A value that is no base64 is returned as it stands.
func SecretData(secret *unstructured.Unstructured) map[string]string {
	if secret == nil {
		return nil
	}
	data, _, _ := unstructured.NestedStringMap(asStored(secret).Object, "data")
	for key, encoded := range data {
		if plain, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			data[key] = string(plain)
		}
	}
	return data
}

// addSecret adds the values of an object, if it is a Secret.
func addSecret(secrets *redact.Values, object *unstructured.Unstructured) {
	if redact.IsSecret(object) {
		for _, value := range SecretData(object) {
			secrets.AddLines(value)
		}
	}
}

// Encrypted reports whether an object has SOPS ciphertext.
func Encrypted(object *unstructured.Unstructured) bool {
	if _, found := object.Object["sops"].(map[string]any); found {
		return true
	}
	return redact.IsSecret(object) && slices.ContainsFunc(slices.Collect(maps.Values(SecretData(object))), func(value string) bool {
		return strings.Contains(value, "ENC[AES256_GCM,")
	})
}

// withoutSecrets keeps an error that quotes its input from quoting a secret. err may be nil.
func withoutSecrets(err error, secrets *redact.Values) error {
	if err == nil || worker.WasCutShort(err) {
		return err
	}
	return errors.New(secrets.Text(err.Error()))
}
