package object

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"

	"github.com/fluxguard/fluxguard/internal/helmrelease"
)

// ReleaseData returns data.release as it stands in the JSON of Helm's Secret.
func ReleaseData(release *helmrelease.Release) string {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	must(w.Write(must(json.Marshal(release))))
	must(w, w.Close())
	return base64.StdEncoding.EncodeToString(base64.StdEncoding.AppendEncode(nil, compressed.Bytes()))
}
