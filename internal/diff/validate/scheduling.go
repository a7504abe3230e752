package validate

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const (
	requiredTerms  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredTerms = "preferredDuringSchedulingIgnoredDuringExecution"
)

func (r *rules) scheduling(at *field.Path, spec corev1.PodSpec) {
	r.labels(at.Child("nodeSelector"), spec.NodeSelector)
	for i, toleration := range spec.Tolerations {
		at := at.Child("tolerations").Index(i)
		r.form(at.Child("key"), toleration.Key, content.IsLabelKey)
		oneOf(r, at.Child("operator"), toleration.Operator, "Equal", "Exists", "Lt", "Gt")
		oneOf(r, at.Child("effect"), toleration.Effect, "NoSchedule", "PreferNoSchedule", "NoExecute")
		exists := toleration.Operator == corev1.TolerationOpExists
		r.refuse(at, toleration.Key == "" && !exists, "without a key, the operator must be Exists")
		r.refuse(at, toleration.Value != "" && exists, "the operator Exists takes no value")
		r.refuse(at, toleration.TolerationSeconds != nil && toleration.Effect != corev1.TaintEffectNoExecute, "tolerationSeconds needs the effect NoExecute")
	}
	for i, spread := range spec.TopologySpreadConstraints {
		at := at.Child("topologySpreadConstraints").Index(i)
		r.refuse(at.Child("maxSkew"), spread.MaxSkew <= 0, "must be greater than zero")
		r.require(at.Child("topologyKey"), spread.TopologyKey != "")
		r.require(at.Child("whenUnsatisfiable"), spread.WhenUnsatisfiable != "")
		oneOf(r, at.Child("whenUnsatisfiable"), spread.WhenUnsatisfiable, "DoNotSchedule", "ScheduleAnyway")
		r.selector(at.Child("labelSelector"), spread.LabelSelector)
	}
	if spec.Affinity == nil {
		return
	}
	at = at.Child("affinity")
	if affinity := spec.Affinity.NodeAffinity; affinity != nil {
		r.nodeSelector(at.Child("nodeAffinity", requiredTerms), affinity.RequiredDuringSchedulingIgnoredDuringExecution)
		for i, preferred := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
			r.weight(at.Child("nodeAffinity", preferredTerms).Index(i), preferred.Weight)
			r.nodeTerm(at.Child("nodeAffinity", preferredTerms).Index(i).Child("preference"), preferred.Preference)
		}
	}
	r.podAffinity(at.Child("podAffinity"), spec.Affinity.PodAffinity)
	r.podAffinity(at.Child("podAntiAffinity"), (*corev1.PodAffinity)(spec.Affinity.PodAntiAffinity))
}

func (r *rules) weight(at *field.Path, weight int32) {
	r.refuse(at.Child("weight"), weight < 1 || weight > 100, "must be between 1 and 100")
}

func (r *rules) nodeSelector(at *field.Path, selector *corev1.NodeSelector) {
	if selector == nil {
		return
	}
	r.require(at.Child("nodeSelectorTerms"), len(selector.NodeSelectorTerms) > 0)
	for i, term := range selector.NodeSelectorTerms {
		r.nodeTerm(at.Child("nodeSelectorTerms").Index(i), term)
	}
}

func (r *rules) nodeTerm(at *field.Path, term corev1.NodeSelectorTerm) {
	for i, expression := range term.MatchExpressions {
		at := at.Child("matchExpressions").Index(i)
		r.name(at.Child("key"), expression.Key, content.IsLabelKey)
		r.require(at.Child("operator"), expression.Operator != "")
		oneOf(r, at.Child("operator"), expression.Operator, "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
		takesNone := expression.Operator == corev1.NodeSelectorOpExists || expression.Operator == corev1.NodeSelectorOpDoesNotExist
		r.refuse(at, takesNone != (len(expression.Values) == 0), "Exists and DoesNotExist take no values, and the other operators need them")
	}
}

func (r *rules) podAffinity(at *field.Path, affinity *corev1.PodAffinity) {
	if affinity == nil {
		return
	}
	term := func(at *field.Path, term corev1.PodAffinityTerm) {
		r.name(at.Child("topologyKey"), term.TopologyKey, content.IsLabelKey)
		r.selector(at.Child("labelSelector"), term.LabelSelector)
	}
	for i, required := range affinity.RequiredDuringSchedulingIgnoredDuringExecution {
		term(at.Child(requiredTerms).Index(i), required)
	}
	for i, preferred := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		r.weight(at.Child(preferredTerms).Index(i), preferred.Weight)
		term(at.Child(preferredTerms).Index(i).Child("podAffinityTerm"), preferred.PodAffinityTerm)
	}
}
