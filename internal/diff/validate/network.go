package validate

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"
)

func (r *rules) service(at *field.Path, spec corev1.ServiceSpec) {
	serviceType := cmp.Or(spec.Type, corev1.ServiceTypeClusterIP)
	isHeadless := spec.ClusterIP == corev1.ClusterIPNone
	hasNodePorts := serviceType == corev1.ServiceTypeNodePort || serviceType == corev1.ServiceTypeLoadBalancer
	oneOf(r, at.Child("type"), spec.Type, "ClusterIP", "NodePort", "LoadBalancer", "ExternalName")
	oneOf(r, at.Child("sessionAffinity"), spec.SessionAffinity, "None", "ClientIP")
	oneOf(r, at.Child("externalTrafficPolicy"), spec.ExternalTrafficPolicy, "Cluster", "Local")
	oneOf(r, at.Child("internalTrafficPolicy"), ptr.Deref(spec.InternalTrafficPolicy, ""), "Cluster", "Local")
	oneOf(r, at.Child("ipFamilyPolicy"), ptr.Deref(spec.IPFamilyPolicy, ""), "SingleStack", "PreferDualStack", "RequireDualStack")
	r.labels(at.Child("selector"), spec.Selector)
	r.refuse(at.Child("clusterIP"), isHeadless && hasNodePorts, "a NodePort or LoadBalancer cannot be headless")
	r.refuse(at.Child("clusterIP"), spec.ClusterIP != "" && !isHeadless && netutils.ParseIPSloppy(spec.ClusterIP) == nil, "must be None, or an IP address")
	// A type that is not set may be an unknown one.
	r.refuse(at.Child("type"), spec.ExternalTrafficPolicy != "" && !hasNodePorts && len(spec.ExternalIPs) == 0, "externalTrafficPolicy needs NodePort or LoadBalancer")
	if serviceType == corev1.ServiceTypeExternalName {
		r.name(at.Child("externalName"), strings.TrimSuffix(spec.ExternalName, "."), validation.IsDNS1123Subdomain)
	} else {
		r.require(at.Child("ports"), len(spec.Ports) > 0 || isHeadless)
	}

	names, numbers := sets.New[string](), sets.New[string]()
	for i, port := range spec.Ports {
		r.refuse(at.Child("type"), port.NodePort != 0 && serviceType == corev1.ServiceTypeClusterIP, "a nodePort needs NodePort or LoadBalancer")
		at := at.Child("ports").Index(i)
		r.require(at.Child("name"), port.Name != "" || len(spec.Ports) == 1)
		r.form(at.Child("name"), port.Name, validation.IsDNS1123Label)
		r.unique(at.Child("name"), port.Name, names)
		r.portNumber(at.Child("port"), port.Port)
		r.protocol(at, port.Protocol)
		r.unique(at, fmt.Sprint(port.Port, cmp.Or(port.Protocol, corev1.ProtocolTCP)), numbers)
		if port.TargetPort != intstr.FromInt32(0) && port.TargetPort != intstr.FromString("") {
			r.port(at.Child("targetPort"), port.TargetPort)
		}
	}
}

func (r *rules) ingress(at *field.Path, spec networkingv1.IngressSpec) {
	r.refuse(at, len(spec.Rules) == 0 && spec.DefaultBackend == nil, "needs rules or a defaultBackend")
	r.form(at.Child("ingressClassName"), ptr.Deref(spec.IngressClassName, ""), validation.IsDNS1123Subdomain)
	if spec.DefaultBackend != nil {
		r.backend(at.Child("defaultBackend"), *spec.DefaultBackend)
	}
	for i, certificate := range spec.TLS {
		r.form(at.Child("tls").Index(i).Child("secretName"), certificate.SecretName, validation.IsDNS1123Subdomain)
		for j, host := range certificate.Hosts {
			r.name(at.Child("tls").Index(i).Child("hosts").Index(j), host, isHost)
		}
	}
	for i, rule := range spec.Rules {
		at := at.Child("rules").Index(i)
		r.form(at.Child("host"), rule.Host, isHost)
		if rule.HTTP == nil {
			continue
		}
		r.require(at.Child("http", "paths"), len(rule.HTTP.Paths) > 0)
		for j, path := range rule.HTTP.Paths {
			at := at.Child("http", "paths").Index(j)
			pathType := ptr.Deref(path.PathType, "")
			r.require(at.Child("pathType"), pathType != "")
			oneOf(r, at.Child("pathType"), pathType, "Exact", "Prefix", "ImplementationSpecific")
			r.require(at.Child("path"), path.Path != "" || pathType != networkingv1.PathTypeExact && pathType != networkingv1.PathTypePrefix)
			r.form(at.Child("path"), path.Path, isAbsolutePath)
			r.backend(at.Child("backend"), path.Backend)
		}
	}
}

func isHost(host string) []string {
	return validation.IsDNS1123Subdomain(strings.TrimPrefix(host, "*."))
}

func (r *rules) backend(at *field.Path, backend networkingv1.IngressBackend) {
	r.refuse(at, countSet(backend) != 1, "needs exactly one of service and resource")
	if backend.Service == nil {
		return
	}
	port := backend.Service.Port
	r.name(at.Child("service", "name"), backend.Service.Name, validation.IsDNS1123Label)
	r.refuse(at.Child("service", "port"), (port.Name == "") == (port.Number == 0), "needs exactly one of name and number")
	r.form(at.Child("service", "port", "name"), port.Name, validation.IsValidPortName)
	if port.Number != 0 {
		r.portNumber(at.Child("service", "port", "number"), port.Number)
	}
}

func (r *rules) networkPolicy(at *field.Path, spec networkingv1.NetworkPolicySpec) {
	r.selector(at.Child("podSelector"), &spec.PodSelector)
	for i, policyType := range spec.PolicyTypes {
		oneOf(r, at.Child("policyTypes").Index(i), policyType, "Ingress", "Egress")
	}
	for i, rule := range spec.Ingress {
		r.policyPorts(at.Child("ingress").Index(i).Child("ports"), rule.Ports)
		r.peers(at.Child("ingress").Index(i).Child("from"), rule.From)
	}
	for i, rule := range spec.Egress {
		r.policyPorts(at.Child("egress").Index(i).Child("ports"), rule.Ports)
		r.peers(at.Child("egress").Index(i).Child("to"), rule.To)
	}
}

func (r *rules) policyPorts(at *field.Path, ports []networkingv1.NetworkPolicyPort) {
	for i, port := range ports {
		r.protocol(at.Index(i), ptr.Deref(port.Protocol, ""))
		if port.Port != nil {
			r.port(at.Index(i).Child("port"), *port.Port)
		}
	}
}

func (r *rules) peers(at *field.Path, peers []networkingv1.NetworkPolicyPeer) {
	for i, peer := range peers {
		at := at.Index(i)
		r.refuse(at, countSet(peer) == 0 || peer.IPBlock != nil && countSet(peer) > 1, "needs either selectors or an ipBlock")
		r.selector(at.Child("podSelector"), peer.PodSelector)
		r.selector(at.Child("namespaceSelector"), peer.NamespaceSelector)
		if peer.IPBlock != nil {
			_, _, err := netutils.ParseCIDRSloppy(peer.IPBlock.CIDR)
			r.refuse(at.Child("ipBlock", "cidr"), err != nil, "must be a range such as 10.0.0.0/8")
		}
	}
}
