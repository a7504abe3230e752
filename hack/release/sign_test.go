package main

import (
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// The workflow signs without a key, which needs Sigstore's services. This test signs with one, and reaches only its own registry.
func TestReleaseIsSigned(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the image holds Linux binaries")
	}
	cosign, helm := sandbox.Program(t, "cosign"), sandbox.Program(t, "helm")
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	address, dist, keys := server.Listener.Addr().String(), t.TempDir(), filepath.Join(t.TempDir(), "cosign")

	r := release{version: "v1.2.3", platforms: []platform{{runtime.GOOS, runtime.GOARCH}}, builds: realBuilds(t), license: "../../LICENSE"}
	must.Succeed(t, r.writeDist(dist))
	image := must.Value(r.pushImage(t.Context(), address+"/fluxguard"))
	pushed := output(t, "make", "--directory=../..", "chart", "VERSION=v1.2.3", "CHARTS=oci://"+address+"/charts", "HELM="+helm, "PUSH_FLAGS=--plain-http", "CHART_DIR="+dist)
	chart := address + "/charts/fluxguard@" + regexp.MustCompile(`sha256:\w+`).FindString(pushed)
	rendered := output(t, helm, "template", "oci://"+address+"/charts/fluxguard", "--version=1.2.3", "--plain-http", "--kube-version=1.34.0")
	for name, content := range map[string]string{"the chart": rendered, "install.yaml": string(must.Value(os.ReadFile(filepath.Join(dist, "install.yaml"))))} {
		if !strings.Contains(content, "image: ghcr.io/fluxguard/fluxguard:v1.2.3\n") {
			t.Errorf("%s does not name the image of the release", name)
		}
	}

	t.Setenv("COSIGN_PASSWORD", "")
	t.Setenv("PATH", filepath.Dir(cosign)+string(os.PathListSeparator)+os.Getenv("PATH"))
	output(t, cosign, "generate-key-pair", "--output-key-prefix="+keys)
	output(t, "./sign.sh", dist, image, chart, "--key="+keys+".key", "--use-signing-config=false", "--tlog-upload=false")

	// An empty trusted root keeps cosign from fetching Sigstore's.
	output(t, cosign, "trusted-root", "create", "--out="+keys+".root")
	verify := func(args ...string) error {
		out, err := exec.CommandContext(t.Context(), cosign, append(args, "--key="+keys+".pub", "--trusted-root="+keys+".root", "--insecure-ignore-tlog")...).CombinedOutput()
		t.Logf("cosign %s: %.300s", args[0], out)
		return err
	}
	checksums := filepath.Join(dist, "checksums.txt")
	must.Succeed(t, verify("verify", image))
	must.Succeed(t, verify("verify", chart))
	must.Succeed(t, verify("verify-attestation", "--type=spdxjson", image))
	must.Succeed(t, verify("verify-blob", "--bundle="+checksums+".sigstore.json", checksums))
	if sbom := must.Value(os.ReadFile(filepath.Join(dist, "sbom.spdx.json"))); !strings.Contains(string(sbom), "pkg:golang/k8s.io/client-go@") {
		t.Error("the SBOM lacks the modules of the binaries")
	}

	must.Succeed(t, os.WriteFile(checksums, []byte("other"), 0o600))
	if verify("verify-blob", "--bundle="+checksums+".sigstore.json", checksums) == nil {
		t.Error("other checksums pass as signed")
	}
}
