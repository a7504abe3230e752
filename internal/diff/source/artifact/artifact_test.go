package artifact

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/opencontainers/go-digest"
	"k8s.io/client-go/rest"
)

// archive has only headers, so an entry that claims a size has no content.
func archive(t *testing.T, headers ...tar.Header) []byte {
	t.Helper()
	var buffer bytes.Buffer
	compressed := gzip.NewWriter(&buffer)
	entries := tar.NewWriter(compressed)
	for _, header := range headers {
		header.Mode = 0o600
		if err := entries.WriteHeader(&header); err != nil {
			t.Fatal(err)
		}
	}
	if err := compressed.Close(); err != nil {
		t.Fatal(err)
	}
	return buffer.Bytes()
}

func TestFetch(t *testing.T) {
	good := archive(t, tar.Header{Name: "app/a.yaml"}, tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: "../outside"})
	for name, tc := range map[string]struct {
		body    []byte
		digest  digest.Digest
		wantErr string
	}{
		"sha256":         {body: good},
		"sha512":         {body: good, digest: digest.SHA512.FromBytes(good)},
		"other content":  {body: good, digest: digest.FromString("other"), wantErr: "but the source says sha256:"},
		"unknown digest": {body: good, digest: "md5:abc", wantErr: `digest "md5:abc"`},
		"escape":         {body: archive(t, tar.Header{Name: "../outside"}), wantErr: `invalid name error "../outside"`},
		"too large":      {body: archive(t, tar.Header{Name: "big", Size: MaxSize + 1}), wantErr: "bigger than max archive size"},
		"not an archive": {body: []byte("<html>"), wantErr: "refusing the archive"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(tc.body) }))
			defer server.Close()
			if tc.digest == "" {
				tc.digest = digest.FromBytes(tc.body)
			}
			parent := t.TempDir()
			err := NewFetcher(&rest.Config{Host: server.URL}).Fetch(t.Context(), meta.Artifact{URL: server.URL, Digest: tc.digest.String()}, filepath.Join(parent, "in"))

			if (err != nil) != (tc.wantErr != "") || err != nil && !strings.Contains(err.Error(), tc.wantErr) {
				t.Fatalf("error = %v, want %q", err, tc.wantErr)
			}
			for path, want := range map[string]bool{"in/app/a.yaml": err == nil, "in/link": false, "outside": false} {
				if _, err := os.Lstat(filepath.Join(parent, path)); (err == nil) != want {
					t.Errorf("%s exists = %t", path, err == nil)
				}
			}
		})
	}
}
