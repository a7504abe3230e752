package artifact

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/fluxguard/fluxguard/test/sandbox"
)

// kubelet answers each forwarded connection with the Pod and port that it is for.
func kubelet(w http.ResponseWriter, r *http.Request) {
	if _, err := httpstream.Handshake(r, w, []string{"portforward.k8s.io"}); err != nil {
		return
	}
	conn := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		go func() {
			<-replied
			if stream.Headers().Get(corev1.StreamType) == corev1.StreamTypeData {
				_, _ = fmt.Fprintf(stream, "%s:%s", r.URL.Path, stream.Headers().Get(corev1.PortHeader))
			}
			_ = stream.Close()
		}()
		return nil
	})
	if conn != nil {
		<-conn.CloseChan()
	}
}

func TestForwardReachesTheReadyPod(t *testing.T) {
	s := sandbox.New(t, sandbox.Options{NoInstall: true, NoFluxCRDs: true, NoControllerManager: true})
	node := httptest.NewTLSServer(http.HandlerFunc(kubelet))
	defer node.Close()
	pod := func(name string) string {
		return "---\n{apiVersion: v1, kind: Pod, metadata: {name: " + name + ", namespace: default, labels: {app: source}}," +
			" spec: {nodeName: node, containers: [{name: a, image: a, ports: [{name: http, containerPort: 9090}]}]}}\n"
	}
	if err := s.Apply(t.Context(), `apiVersion: v1
kind: Node
metadata: {name: node}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: default}}
---
{apiVersion: v1, kind: Service, metadata: {name: source, namespace: default}, spec: {selector: {app: source}, ports: [{port: 80, targetPort: http}]}}
`+pod("follower")+pod("leader")); err != nil {
		t.Fatal(err)
	}
	const address = "source.default.svc.cluster.local.:80"
	if _, err := forward(t.Context(), s.Config, address); err == nil || !strings.Contains(err.Error(), "default/source has no ready Pod") {
		t.Errorf("with no ready Pod: %v", err)
	}

	s.Kubectl(t, "patch", "node/node", "--subresource=status", "-p", fmt.Sprintf(
		`{"status":{"addresses":[{"type":"InternalIP","address":"127.0.0.1"}],"daemonEndpoints":{"kubeletEndpoint":{"Port":%d}}}}`,
		node.Listener.Addr().(*net.TCPAddr).Port))
	s.Kubectl(t, "patch", "pod/leader", "--subresource=status", "-p", `{"status":{"conditions":[{"type":"Ready","status":"True"}]}}`)
	conn, err := forward(t.Context(), s.Config, address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if got, err := io.ReadAll(conn); string(got) != "/portForward/default/leader:9090" {
		t.Errorf("reached %q, %v", got, err)
	}
}
