package validate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func (r *rules) container(at *field.Path, container corev1.Container, volumes sets.Set[string]) {
	r.name(at.Child("name"), container.Name, validation.IsDNS1123Label)
	r.require(at.Child("image"), container.Image != "")
	oneOf(r, at.Child("imagePullPolicy"), container.ImagePullPolicy, "Always", "IfNotPresent", "Never")
	oneOf(r, at.Child("terminationMessagePolicy"), container.TerminationMessagePolicy, "File", "FallbackToLogsOnError")
	r.containerPorts(at.Child("ports"), container.Ports)
	r.environment(at, container)
	r.resources(at.Child("resources"), container.Resources)
	r.mounts(at.Child("volumeMounts"), container.VolumeMounts, volumes)
	r.probe(at.Child("readinessProbe"), container.ReadinessProbe)
	for name, probe := range map[string]*corev1.Probe{"livenessProbe": container.LivenessProbe, "startupProbe": container.StartupProbe} {
		r.probe(at.Child(name), probe)
		r.refuse(at.Child(name, "successThreshold"), probe != nil && probe.SuccessThreshold > 1, "must be 1")
	}
	if hooks := container.Lifecycle; hooks != nil {
		for name, hook := range map[string]*corev1.LifecycleHandler{"postStart": hooks.PostStart, "preStop": hooks.PreStop} {
			r.refuse(at.Child("lifecycle", name), hook != nil && countSet(*hook) != 1, "needs exactly one of exec, httpGet and sleep")
		}
	}
	if security := container.SecurityContext; security != nil {
		at := at.Child("securityContext")
		r.identities(at, security.RunAsUser, security.RunAsGroup)
		r.seccomp(at.Child("seccompProfile"), security.SeccompProfile)
		r.refuse(at, ptr.Deref(security.Privileged, false) && !ptr.Deref(security.AllowPrivilegeEscalation, true), "privileged contradicts allowPrivilegeEscalation: false")
	}
}

func (r *rules) protocol(at *field.Path, protocol corev1.Protocol) {
	oneOf(r, at.Child("protocol"), protocol, "TCP", "UDP", "SCTP")
}

func (r *rules) containerPorts(at *field.Path, ports []corev1.ContainerPort) {
	names, numbers := sets.New[string](), sets.New[string]()
	for i, port := range ports {
		at := at.Index(i)
		r.form(at.Child("name"), port.Name, validation.IsValidPortName)
		r.unique(at.Child("name"), port.Name, names)
		r.portNumber(at.Child("containerPort"), port.ContainerPort)
		r.protocol(at, port.Protocol)
		if port.ContainerPort != 0 {
			r.uniqueKey(at, fmt.Sprintf("%d/%s", port.ContainerPort, cmp.Or(port.Protocol, corev1.ProtocolTCP)), numbers)
		}
	}
}

func (r *rules) environment(at *field.Path, container corev1.Container) {
	names := sets.New[string]()
	for i, variable := range container.Env {
		at := at.Child("env").Index(i)
		r.name(at.Child("name"), variable.Name, validation.IsRelaxedEnvVarName)
		if variable.Name != "" {
			r.uniqueKey(at, variable.Name, names)
		}
		if variable.ValueFrom != nil {
			r.refuse(at, variable.Value != "", "has both value and valueFrom")
			r.valueFrom(at.Child("valueFrom"), *variable.ValueFrom)
		}
	}
	for i, source := range container.EnvFrom {
		at := at.Child("envFrom").Index(i)
		r.refuse(at, countSet(source) != 1, "needs exactly one of configMapRef and secretRef")
		if source.ConfigMapRef != nil {
			r.name(at.Child("configMapRef", "name"), strings.TrimSuffix(source.ConfigMapRef.Name, "-"), validation.IsDNS1123Subdomain)
		}
		if source.SecretRef != nil {
			r.name(at.Child("secretRef", "name"), strings.TrimSuffix(source.SecretRef.Name, "-"), validation.IsDNS1123Subdomain)
		}
	}
}

func (r *rules) valueFrom(at *field.Path, source corev1.EnvVarSource) {
	r.refuse(at, countSet(source) != 1, "needs exactly one source, such as secretKeyRef")
	keyOf := func(at *field.Path, name, key string) {
		r.name(at.Child("name"), name, validation.IsDNS1123Subdomain)
		r.name(at.Child("key"), key, validation.IsConfigMapKey)
	}
	switch {
	case source.ConfigMapKeyRef != nil:
		keyOf(at.Child("configMapKeyRef"), source.ConfigMapKeyRef.Name, source.ConfigMapKeyRef.Key)
	case source.SecretKeyRef != nil:
		keyOf(at.Child("secretKeyRef"), source.SecretKeyRef.Name, source.SecretKeyRef.Key)
	case source.FieldRef != nil && !strings.HasSuffix(source.FieldRef.FieldPath, "']"):
		r.require(at.Child("fieldRef", "fieldPath"), source.FieldRef.FieldPath != "")
		oneOf(r, at.Child("fieldRef", "fieldPath"), source.FieldRef.FieldPath, "metadata.name", "metadata.namespace", "metadata.uid",
			"spec.nodeName", "spec.host", "spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs")
	}
}

func (r *rules) resources(at *field.Path, resources corev1.ResourceRequirements) {
	for list, quantities := range map[string]corev1.ResourceList{"requests": resources.Requests, "limits": resources.Limits} {
		for name, quantity := range quantities {
			at := at.Child(list).Key(string(name))
			if !strings.Contains(string(name), "/") && !strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
				oneOf(r, at, name, "cpu", "memory", "ephemeral-storage")
			}
			r.refuse(at, quantity.Sign() < 0, "must not be negative")
		}
	}
	for name, request := range resources.Requests {
		limit, isLimited := resources.Limits[name]
		r.refuse(at, isLimited && request.Cmp(limit) > 0, fmt.Sprintf("the request for %s is above its limit", name))
	}
}

func (r *rules) mounts(at *field.Path, mounts []corev1.VolumeMount, volumes sets.Set[string]) {
	paths := sets.New[string]()
	for i, mount := range mounts {
		at := at.Index(i)
		// A volume without a name has one that is not known.
		r.refuse(at.Child("name"), !volumes.HasAny(mount.Name, ""), fmt.Sprintf("there is no volume %q", mount.Name))
		r.require(at.Child("mountPath"), mount.MountPath != "")
		r.unique(at.Child("mountPath"), mount.MountPath, paths)
		r.form(at.Child("subPath"), mount.SubPath, isRelativePath)
	}
}

func (r *rules) probe(at *field.Path, probe *corev1.Probe) {
	if probe == nil {
		return
	}
	r.refuse(at, countSet(probe.ProbeHandler) != 1, "needs exactly one of exec, httpGet, tcpSocket and grpc")
	r.refuse(at, min(probe.InitialDelaySeconds, probe.TimeoutSeconds, probe.PeriodSeconds, probe.SuccessThreshold, probe.FailureThreshold) < 0, "has a negative number")
	switch {
	case probe.HTTPGet != nil:
		r.port(at.Child("httpGet", "port"), probe.HTTPGet.Port)
		oneOf(r, at.Child("httpGet", "scheme"), probe.HTTPGet.Scheme, "HTTP", "HTTPS")
	case probe.TCPSocket != nil:
		r.port(at.Child("tcpSocket", "port"), probe.TCPSocket.Port)
	case probe.GRPC != nil:
		r.portNumber(at.Child("grpc", "port"), probe.GRPC.Port)
	case probe.Exec != nil:
		r.require(at.Child("exec", "command"), len(probe.Exec.Command) > 0)
	}
}

func isAbsolutePath(path string) []string {
	if !strings.HasPrefix(path, "/") {
		return []string{"must be an absolute path"}
	}
	return nil
}

func isRelativePath(path string) []string {
	if strings.HasPrefix(path, "/") || slices.Contains(strings.Split(path, "/"), "..") {
		return []string{"must be a relative path without .."}
	}
	return nil
}
