package install

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/manifests"
)

const (
	policyKind   = "NetworkPolicy"
	notifyPolicy = "fluxguard-notify"
	// idleConnections is how many connections an API server keeps open to one entry. Each probe uses one up.
	idleConnections = 25
	// policySettles is how long install watches a new policy. No API says when the network enforces one.
	policySettles = 5 * time.Second
	removePolicy  = "kubectl -n " + manifests.Namespace + " delete networkpolicy " + manifests.Name
)

// FitNetwork fits the NetworkPolicies of the options to the cluster. With findsControlPlane, it adds the addresses that the cluster shows.
func (c *Cluster) FitNetwork(ctx context.Context, o *Options, findsControlPlane bool) (err error) {
	if slices.Contains(o.Components, manifests.Notify) {
		if o.notifierIsOpen, err = c.notifierIsOpen(ctx); err != nil {
			return err
		}
	}
	if !findsControlPlane || !slices.Contains(o.Components, manifests.NetworkPolicy) {
		return nil
	}
	found, err := c.controlPlane(ctx)
	for _, prefix := range found {
		if !covers(o.ControlPlane, prefix.Addr()) {
			o.ControlPlane = append(o.ControlPlane, prefix)
		}
	}
	return err
}

// notifierIsOpen is true if no policy but ours isolates notification-controller. Ours would then only shut others out.
func (c *Cluster) notifierIsOpen(ctx context.Context) (bool, error) {
	var policies networkingv1.NetworkPolicyList
	var pods corev1.PodList
	notifier := labels.Set{"app": "notification-controller"}
	err := errors.Join(c.client.List(ctx, &policies, client.InNamespace(fluxNamespace)),
		c.client.List(ctx, &pods, client.InNamespace(fluxNamespace), client.MatchingLabels(notifier)))
	if len(pods.Items) > 0 {
		notifier = pods.Items[0].Labels
	}
	return !slices.ContainsFunc(policies.Items, func(policy networkingv1.NetworkPolicy) bool {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		return err == nil && policy.Name != notifyPolicy && selector.Matches(notifier) && slices.Contains(policy.Spec.PolicyTypes, networkingv1.PolicyTypeIngress)
	}), err
}

// controlPlane returns the addresses from which the API servers call Pods. It returns none unless every API server
// runs on a Node: a managed control plane changes its addresses without notice.
func (c *Cluster) controlPlane(ctx context.Context) ([]netip.Prefix, error) {
	var endpoints discoveryv1.EndpointSliceList
	var nodes corev1.NodeList
	err := errors.Join(c.client.List(ctx, &nodes),
		c.client.List(ctx, &endpoints, client.InNamespace(metav1.NamespaceDefault), client.MatchingLabels{discoveryv1.LabelServiceName: "kubernetes"}))
	if err != nil {
		return nil, fmt.Errorf("looking for the control plane: %w", err)
	}
	var found []netip.Prefix
	for _, slice := range endpoints.Items {
		for _, endpoint := range slice.Endpoints {
			i := slices.IndexFunc(nodes.Items, func(node corev1.Node) bool {
				return slices.ContainsFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool { return slices.Contains(endpoint.Addresses, a.Address) })
			})
			if i < 0 {
				return nil, nil
			}
			found = append(found, sourcesOf(&nodes.Items[i])...)
		}
	}
	return found, nil
}

// sourcesOf returns the addresses that a node's own packets may have when they reach a Pod.
func sourcesOf(node *corev1.Node) (sources []netip.Prefix) {
	addresses := []string{node.Annotations["projectcalico.org/IPv4IPIPTunnelAddr"], node.Annotations["projectcalico.org/IPv4VXLANTunnelAddr"]}
	for _, address := range node.Status.Addresses {
		addresses = append(addresses, address.Address)
	}
	for _, text := range addresses {
		if address, err := netip.ParseAddr(text); err == nil {
			sources = append(sources, netip.PrefixFrom(address, address.BitLen()))
		}
	}
	// An overlay and a bridge take the first two addresses of the node's range.
	for _, text := range node.Spec.PodCIDRs {
		if pods, err := netip.ParsePrefix(text); err == nil {
			sources = append(sources, netip.PrefixFrom(pods.Masked().Addr(), pods.Addr().BitLen()-1))
		}
	}
	return sources
}

func covers(prefixes []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(prefixes, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

func (o Options) editPolicy(policy *networkingv1.NetworkPolicy) {
	rule := &policy.Spec.Ingress[0]
	rule.From = nil
	for _, prefix := range o.ControlPlane {
		rule.From = append(rule.From, networkingv1.NetworkPolicyPeer{IPBlock: &networkingv1.IPBlock{CIDR: prefix.String()}})
	}
}

// admittedBy returns the addresses that a policy names.
func admittedBy(policy *networkingv1.NetworkPolicy) (prefixes []netip.Prefix) {
	for _, rule := range policy.Spec.Ingress {
		for _, peer := range rule.From {
			if peer.IPBlock == nil {
				continue
			}
			if prefix, err := netip.ParsePrefix(peer.IPBlock.CIDR); err == nil {
				prefixes = append(prefixes, prefix)
			}
		}
	}
	return prefixes
}

func isWebhookPolicy(object *unstructured.Unstructured) bool {
	return object.GetKind() == policyKind && object.GetName() == manifests.Name
}

// connects returns nil if the API server can open a new connection to the webhook. The ones that it has outlive a wrong policy.
func (c *Cluster) connects(ctx context.Context) error {
	for range idleConnections + 1 {
		if _, err := c.try(ctx, unreadableLock); err != nil {
			return err
		}
	}
	return nil
}

// liftWrongPolicy deletes the webhook's NetworkPolicy, if there is one, unless the API server gets through.
func (c *Cluster) liftWrongPolicy(ctx context.Context, policy *unstructured.Unstructured) error {
	if c.connects(ctx) == nil {
		return nil
	}
	return c.delete(ctx, policy)
}

// tryPolicy applies the webhook's NetworkPolicy, and deletes it again unless the API server is seen to get through.
func (c *Cluster) tryPolicy(ctx context.Context, policy *unstructured.Unstructured) error {
	if err := c.apply(ctx, policy); err != nil {
		return err
	}
	var failure error
	for until := time.Now().Add(policySettles); failure == nil && time.Now().Before(until); {
		failure = c.connects(ctx)
	}
	if failure == nil {
		return nil
	}
	if err := c.delete(context.WithoutCancel(ctx), policy); err != nil {
		return fmt.Errorf("the NetworkPolicy may shut the API server out: %w; %w; run `%s`", failure, err, removePolicy)
	}
	return fmt.Errorf("the webhook is installed without its NetworkPolicy, because the API server did not get through that: %w; name its addresses with --control-plane", failure)
}

// checkNetwork has no result if the component is not installed.
func (c *Cluster) checkNetwork(ctx context.Context) []Result {
	var policy networkingv1.NetworkPolicy
	err := c.client.Get(ctx, client.ObjectKey{Namespace: manifests.Namespace, Name: manifests.Name}, &policy)
	if absent(err) {
		return nil
	}
	if err == nil {
		err = c.connects(ctx)
	}
	var found []netip.Prefix
	if err == nil {
		found, err = c.controlPlane(ctx)
	}
	var missing []string
	for _, prefix := range found {
		if !covers(admittedBy(&policy), prefix.Addr()) {
			missing = append(missing, prefix.String())
		}
	}
	result := ok("the API server opens new connections through the NetworkPolicy")
	switch {
	case err != nil:
		if result = judge("", reaction{}, err); result.Status == Failed {
			result.Remedy = "if the Pods are ready: " + removePolicy
		}
	case len(missing) > 0:
		result = Result{Status: Warning, Detail: "this API server gets through, but the NetworkPolicy lacks " + strings.Join(missing, ", "), Remedy: "add those addresses of the control plane"}
	}
	return []Result{result.named("network")}
}
