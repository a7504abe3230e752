package validate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/kubernetes/scheme"
	kubejson "sigs.k8s.io/json"
)

// newestKnownMinor is the version of Kubernetes whose types are linked. A later one may have kinds and fields that these lack.
const newestKnownMinor = 37

func isBuiltIn(group string) bool {
	return group == apiextensionsv1.GroupName || scheme.Scheme.IsGroupRegistered(group)
}

func (v *Validator) checkBuiltIn(ctx context.Context, object, old *unstructured.Unstructured) (problems []Problem, hasSchema bool) {
	kind, isNewer := object.GroupVersionKind(), v.kubeVersion.Minor() > newestKnownMinor
	typed := newObject(kind)
	if typed == nil && isNewer {
		return nil, false
	}
	if why := v.whyNotServed(kind, typed); why != "" {
		return []Problem{{Cause: UnknownAPI, Detail: why}}, true
	}
	problems, isDecoded := decode(object.Object, typed)
	if !isDecoded {
		return problems, true
	}
	if isNewer {
		problems = nil
	}
	var r rules
	r.object(ctx, typed)
	if old != nil {
		r.leftoverDefaults(object, old)
	}
	return append(problems, r.problems()...), true
}

// newObject returns nil for a kind that Kubernetes does not have.
func newObject(kind schema.GroupVersionKind) runtime.Object {
	if kind == apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition") {
		return &apiextensionsv1.CustomResourceDefinition{}
	}
	typed, _ := scheme.Scheme.New(kind)
	return typed
}

// removable is the type of a beta or alpha API.
type removable interface{ APILifecycleRemoved() (major, minor int) }

func (v *Validator) whyNotServed(kind schema.GroupVersionKind, typed runtime.Object) string {
	why := fmt.Sprintf("Kubernetes has no kind %s in %s", kind.Kind, kind.GroupVersion())
	if api, isRemovable := typed.(removable); isRemovable {
		major, minor := api.APILifecycleRemoved()
		if removed := version.MajorMinor(uint(major), uint(minor)); v.kubeVersion.AtLeast(removed) {
			return fmt.Sprintf("Kubernetes %s has removed %s %s", removed, kind.GroupVersion(), kind.Kind) + stableVersionOf(kind)
		}
	}
	if typed != nil {
		return ""
	}
	return why + stableVersionOf(kind)
}

// stableVersionOf returns advice, or "".
func stableVersionOf(kind schema.GroupVersionKind) (advice string) {
	for known := range scheme.Scheme.AllKnownTypes() {
		isStable := regexp.MustCompile(`^v\d$`).MatchString(known.Version)
		if candidate := ". Use " + known.GroupVersion().String(); known.Kind == kind.Kind && isStable {
			advice = max(advice, candidate)
		}
	}
	return advice
}

// decode fills a Go type as the API server does. If a value has the wrong type, that is the only problem, and isDecoded is false.
func decode(fields map[string]any, into runtime.Object) (problems []Problem, isDecoded bool) {
	encoded, err := json.Marshal(fields)
	var unknown []error
	if err == nil {
		unknown, err = kubejson.UnmarshalStrict(encoded, into, kubejson.DisallowUnknownFields)
	}
	if err != nil {
		return []Problem{typeProblem(err)}, false
	}
	for _, err := range unknown {
		if at, isField := errors.AsType[kubejson.FieldError](err); isField {
			problems = append(problems, unknownFields([]string{at.FieldPath()})...)
		}
	}
	return problems, true
}

// typeProblem puts the decoder's error in the words of YAML. The decoder does not export the error's type.
func typeProblem(err error) Problem {
	parts := regexp.MustCompile(`cannot unmarshal (\w+).* into Go (?:struct field \w*\.(\S+)|value) of type (\S+)`).FindStringSubmatch(err.Error())
	if parts == nil {
		return Problem{Field: "a value is malformed", Detail: err.Error()}
	}
	found := map[string]string{"string": "a text", "number": "a number", "bool": "a boolean", "array": "a list", "object": "a map"}[parts[1]]
	detail := "must be a map, and is " + found
	switch goType := parts[3]; {
	case goType == "[]uint8":
		detail = "must be base64, and is " + found
	case strings.HasPrefix(goType, "[]"):
		detail = "must be a list, and is " + found
	case strings.HasPrefix(goType, "int"):
		detail = "must be an integer, and is " + found
	case goType == "bool":
		detail = "must be a boolean, and is " + found
	case goType == "string":
		detail = "must be a text, and is " + found
	case !strings.HasPrefix(goType, "map["):
		detail = fmt.Sprintf("must be of the type %s, and is %s", goType[strings.LastIndex(goType, ".")+1:], found)
	}
	return Problem{Field: parts[2], Detail: detail}
}

func (r *rules) object(ctx context.Context, typed runtime.Object) {
	spec := field.NewPath("spec")
	switch o := typed.(type) {
	case *corev1.Pod:
		r.pod(spec, o.Spec)
	case *appsv1.Deployment:
		r.deployment(spec, o.Spec)
	case *appsv1.StatefulSet:
		r.statefulSet(spec, o.Spec)
	case *appsv1.DaemonSet:
		r.daemonSet(spec, o.Spec)
	case *batchv1.Job:
		r.job(spec, o.Spec)
	case *batchv1.CronJob:
		r.cronJob(spec, o.Spec)
	case *autoscalingv2.HorizontalPodAutoscaler:
		r.autoscaler(spec, o.Spec)
	case *policyv1.PodDisruptionBudget:
		r.disruptionBudget(spec, o.Spec)
	case *corev1.Service:
		r.service(spec, o.Spec)
	case *networkingv1.Ingress:
		r.ingress(spec, o.Spec)
	case *networkingv1.NetworkPolicy:
		r.networkPolicy(spec, o.Spec)
	case *corev1.ConfigMap:
		r.configMap(o)
	case *corev1.Secret:
		r.secret(o)
	case *corev1.PersistentVolumeClaim:
		r.claim(spec, o.Spec)
	case *corev1.PersistentVolume:
		r.persistentVolume(spec, o.Spec)
	case *storagev1.StorageClass:
		r.storageClass(o)
	case *rbacv1.Role:
		r.policyRules(o.Rules)
	case *rbacv1.ClusterRole:
		r.policyRules(o.Rules)
	case *rbacv1.RoleBinding:
		r.binding(o.RoleRef, o.Subjects, true)
	case *rbacv1.ClusterRoleBinding:
		r.binding(o.RoleRef, o.Subjects, false)
	case *apiextensionsv1.CustomResourceDefinition:
		r.definition(ctx, o)
	}
}
