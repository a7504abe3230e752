package poison

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
)

// enforcement is how far the webhook has got with some entries.
type enforcement struct {
	// waiting has the generation of each entry that is not enforced yet, and enforced the message of each that is.
	waiting  map[string]int64
	enforced map[string]string
	// refusal is set once the webhook has said that it does not enforce an entry.
	refusal error
}

func (e *enforcement) note(entry *v1alpha1.PoisonImage) {
	condition := meta.FindStatusCondition(entry.Status.Conditions, v1alpha1.ConditionEnforced)
	switch generation, isAwaited := e.waiting[entry.Name]; {
	case !isAwaited || condition == nil || condition.ObservedGeneration < generation:
	case condition.Status != metav1.ConditionTrue:
		e.refusal = fmt.Errorf("PoisonImage %s is stored, but not enforced: %s", entry.Name, condition.Message)
	default:
		delete(e.waiting, entry.Name)
		e.enforced[entry.Name] = condition.Message
	}
}

// awaitEnforced returns once the webhook reports every entry as enforced, or has reported none for a timeout.
// It returns the message of each that is enforced, by name.
func awaitEnforced(ctx context.Context, c *verb.Cluster, entries []Entry, timeout time.Duration) (map[string]string, error) {
	defer c.Slow.Begin("the webhook to enforce the ban")()
	e := &enforcement{waiting: map[string]int64{}, enforced: map[string]string{}}
	for _, entry := range entries {
		e.waiting[entry.Name] = entry.Resource.Generation
	}
	waiting, giveUp := context.WithCancel(ctx)
	defer giveUp()
	patience := time.AfterFunc(timeout, giveUp)
	defer patience.Stop()
	query := kube.Query{Kind: schema.GroupKind{Group: v1alpha1.Group, Kind: "PoisonImage"}}
	if len(entries) == 1 {
		query.Fields = fields.OneTermEqualSelector("metadata.name", entries[0].Name).String()
	}
	err := c.Client.AwaitEach(waiting, query, func(obj *unstructured.Unstructured) (bool, error) {
		var entry v1alpha1.PoisonImage
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &entry)
		left := len(e.waiting)
		if e.note(&entry); len(e.waiting) < left {
			patience.Reset(timeout)
		}
		return len(e.waiting) == 0 || e.refusal != nil, err
	})
	if err == nil || len(e.waiting) == 0 {
		return e.enforced, e.refusal
	}
	first := slices.Min(slices.Collect(maps.Keys(e.waiting)))
	if ctx.Err() == nil && waiting.Err() != nil {
		return e.enforced, fmt.Errorf("PoisonImage %s is stored, but no webhook has reported it as enforced within %s: run kubectl fluxguard check", first, timeout)
	}
	return e.enforced, fmt.Errorf("PoisonImage %s is stored, but its status is unknown: %w", first, err)
}
