package install_test

import (
	"io"
	"net"
	"slices"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/test/must"
)

const fluxPolicy = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {namespace: flux-system, name: allow-egress},
  spec: {podSelector: {}, policyTypes: [Ingress], ingress: [{from: [{podSelector: {}}]}]}}`

// enforcePolicy returns an address that leads to the webhook unless its NetworkPolicy lacks a source. As in a real network, open connections stay.
func enforcePolicy(t *testing.T, s *site, source string) (address string) {
	listener := must.Value(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	forward := func(from net.Conn) {
		defer from.Close()
		var policy networkingv1.NetworkPolicy
		if s.Client.Get(t.Context(), client.ObjectKey{Namespace: manifests.Namespace, Name: manifests.Name}, &policy) == nil &&
			!slices.ContainsFunc(policy.Spec.Ingress[0].From, func(peer networkingv1.NetworkPolicyPeer) bool { return peer.IPBlock.CIDR == source }) {
			return
		}
		if to, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.WebhookAddress); err == nil {
			go func() { _, _ = io.Copy(to, from); _ = to.Close() }()
			_, _ = io.Copy(from, to)
		}
	}
	go func() {
		for from, err := listener.Accept(); err == nil; from, err = listener.Accept() {
			go forward(from)
		}
	}()
	return listener.Addr().String()
}

func networkPolicy(t *testing.T, s *site) {
	s.route(enforcePolicy(t, s, "10.1.0.5/32"))
	policy := func() outcome {
		return kubectl(t, s.Sandbox, "get", "networkpolicy", "fluxguard", "-n", manifests.Namespace, "-o", "jsonpath={..cidr}")
	}
	apiServers := func(endpoints string) {
		must.Succeed(t, s.Apply(t.Context(), `{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: `+endpoints+`,
  metadata: {namespace: default, name: kubernetes, labels: {kubernetes.io/service-name: kubernetes}}}`))
	}
	node := func(name, address, spec string) {
		must.Succeed(t, s.Apply(t.Context(), `{apiVersion: v1, kind: Node, metadata: {name: `+name+`}, spec: `+spec+`}`))
		s.Kubectl(t, "patch", "node", name, "--subresource=status", "-p", `{"status": {"addresses": [{"type": "InternalIP", "address": "`+address+`"}]}}`)
	}
	node("first", "10.1.0.5", "{podCIDR: 10.244.3.0/24}")
	apiServers("[{addresses: [10.1.0.5]}, {addresses: [10.1.0.6]}]")
	s.plugin(t, "install", "--image", image, "--component", "network-policy").expect(t, 1, oneLine("needs --control-plane"))

	s.install(t, s.rollOut, "--control-plane", "10.9.0.0/28").expect(t, 1, `^error: the webhook is installed without its NetworkPolicy`)
	policy().expect(t, 1, "NotFound")

	apiServers("[{addresses: [10.1.0.5]}]")
	s.install(t, s.rollOut, "--component", "network-policy").expect(t, 0)
	policy().expect(t, 0, `^10.1.0.5/32 10.244.3.0/31$`)
	s.plugin(t, "check").expect(t, 0, `^network +ok`)

	node("second", "10.1.0.6", "{}")
	apiServers("[{addresses: [10.1.0.5]}, {addresses: [10.1.0.6]}]")
	s.plugin(t, "check").expect(t, 0, `^network +warning .* lacks 10.1.0.6/32$`)

	// This write leaves a connection open, through which the first probe passes.
	kubectl(t, s.Sandbox, "label", "namespace", "default", "fluxguard.io/locked=nonsense", "--dry-run=server").expect(t, 1, "LockInvalid")
	s.Kubectl(t, "patch", "networkpolicy", "fluxguard", "-n", manifests.Namespace, "--type=json", "-p", `[{"op": "remove", "path": "/spec/ingress/0/from/0"}]`)
	s.plugin(t, "check").expect(t, 1, `^network +failed .*\n +-> .*delete networkpolicy fluxguard$`)
	s.install(t, s.rollOut).expect(t, 0, `^Keeping .*: --component network-policy$`)
	policy().expect(t, 0, `^10.244.3.0/31 10.1.0.5/32 10.1.0.6/32$`)

	s.route(s.WebhookAddress)
	s.install(t, s.rollOut, "--component", "network-policy=false").expect(t, 0, `^NetworkPolicy/fluxguard-system/fluxguard deleted$`)
	s.Kubectl(t, "delete", "node/first", "node/second")
}

func notifyIsolatesNothing(t *testing.T, s *site) {
	try := func() outcome { return s.plugin(t, "install", "--image", image, "--notify", "--dry-run") }
	try().expect(t, 0).lacks(t, "NetworkPolicy")
	must.Succeed(t, s.Apply(t.Context(), fluxPolicy))
	try().expect(t, 0, `^NetworkPolicy/flux-system/fluxguard-notify applied`)
}
