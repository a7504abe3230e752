package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"time"

	"github.com/fluxguard/fluxguard/plugins"
)

// file is a member of an archive or of an image layer. Its content is read from source, if set.
type file struct {
	name    string
	mode    int64
	source  string
	content []byte
}

// archive returns the plugin's .tar.gz for a platform. krew and Windows' own tar both unpack it.
func (r release) archive(p platform) ([]byte, error) {
	files := []file{
		{name: "LICENSE", mode: 0o644, source: r.license},
		{name: p.executable("kubectl-fluxguard"), mode: 0o755, source: r.binary(p, "kubectl-fluxguard")},
	}
	if p.os != "windows" {
		files = append(files, file{name: plugins.CompleterName, mode: 0o755, content: []byte(plugins.Completer)})
	}
	return tarGzip(files)
}

// tarGzip records no time and no owner, so the same files always give the same bytes.
func tarGzip(files []file) ([]byte, error) {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for _, f := range files {
		if f.source != "" {
			var err error
			if f.content, err = os.ReadFile(f.source); err != nil {
				return nil, err
			}
		}
		header := &tar.Header{Name: f.name, Mode: f.mode, Size: int64(len(f.content)), ModTime: time.Unix(0, 0)}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressed.Close())
	return out.Bytes(), err
}
