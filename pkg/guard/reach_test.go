package guard_test

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/test/property"
	"github.com/fluxguard/fluxguard/test/selection"
)

// refusal is a write that a rule refuses, with the denial of each of its checks by route.
type refusal struct {
	selection.Write
	seed    uint64
	denials map[string]string
}

// A rule exists twice: in Go, and as the selectors and conditions that choose its writes.
func TestWhatARuleRefusesReachesIt(t *testing.T) {
	for name, components := range map[string][]string{"default": nil, "all kinds": {manifests.OwnerAllKinds}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			webhooks, refusals := shippedWebhooks(t, components), drawRefusals(t, components)
			for missed := range missedBy(t, webhooks, refusals) {
				t.Errorf("seed %d: %s as %q does not reach the rule that says %v\nbefore: %s\nafter: %s",
					missed.seed, missed.User.Username, missed.FieldManager, missed.denials, keysOf(missed.Old), keysOf(missed.New))
			}
			if name == "default" && !testing.Short() { // It takes every seed.
				expectNarrowingsToShow(t, webhooks, refusals)
			}
		})
	}
}

// expectNarrowingsToShow proves that the cases are enough to find a hole.
func expectNarrowingsToShow(t *testing.T, webhooks []admissionv1.ValidatingWebhook, refusals []refusal) {
	t.Helper()
	for i, entry := range webhooks {
		isForACheck := slices.ContainsFunc(guard.Checks(), func(check guard.Check) bool { return match.Path(check) == *entry.ClientConfig.Service.Path })
		refusesNothing := entry.Name == "protect-data-manager.fluxguard.io"
		if isForACheck && !refusesNothing && !missesAny(t, slices.Delete(slices.Clone(webhooks), i, i+1), refusals) {
			t.Errorf("no case needs %s", entry.Name)
		}
	}
	for _, clause := range []string{
		"object.?template != oldObject.?template",
		"object.?spec.?suspend != oldObject.?spec.?suspend",
		"object.?spec.?storageNamespace != oldObject.?spec.?storageNamespace",
		"object.metadata.?generation != oldObject.metadata.?generation",
		"oldObject.metadata.?managedFields.orValue([]).exists(was,",
		"oldObject.metadata.?managedFields.orValue([]).exists(entry,",
	} {
		narrowed := make([]admissionv1.ValidatingWebhook, len(webhooks))
		for i := range webhooks {
			webhooks[i].DeepCopyInto(&narrowed[i])
			for j, condition := range narrowed[i].MatchConditions {
				narrowed[i].MatchConditions[j].Expression = strings.ReplaceAll(condition.Expression, clause, "false && "+clause)
			}
		}
		if !missesAny(t, narrowed, refusals) {
			t.Errorf("no case needs the clause %s", clause)
		}
	}
}

// shippedWebhooks returns those of the manifests, with the filters that the controller adds.
func shippedWebhooks(t *testing.T, components []string) []admissionv1.ValidatingWebhook {
	t.Helper()
	objects, err := manifests.Build(manifests.Options{Components: components})
	var config admissionv1.ValidatingWebhookConfiguration
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(objects[len(objects)-1].Object, &config)
	}
	if err != nil {
		t.Fatal(err)
	}
	additions := match.PoisonAdditions(match.NewPoisonFilter([]*guard.Poison{parsePoison(banned("image: '" + bannedImage + "'")[0])}), nil, true)
	additions[match.OwnerOpenWebhook] = match.Addition{Filter: match.ToolFilter(nil)}
	for i, entry := range config.Webhooks {
		if entry.Name == match.ClaimOwnerWebhook {
			config.Webhooks[i].Rules = match.ClaimOwnerRules([]schema.GroupResource{{Group: "postgresql.cnpg.io", Resource: "clusters"}})
		}
		if addition, found := additions[entry.Name]; found {
			config.Webhooks[i].Rules = append(config.Webhooks[i].Rules, addition.Rules...)
			config.Webhooks[i].ObjectSelector = cmp.Or(addition.ObjectSelector, entry.ObjectSelector)
			config.Webhooks[i].MatchConditions = append(config.Webhooks[i].MatchConditions, admissionv1.MatchCondition{Name: match.FilterCondition, Expression: addition.Filter})
		}
	}
	return config.Webhooks
}

func drawRefusals(t *testing.T, components []string) []refusal {
	t.Helper()
	var refusals []refusal
	for seed := range property.Seeds(4000) {
		write, c := drawWrite(dice{rand.New(rand.NewPCG(seed, 0))})
		if seed%100 == 0 {
			write, c = drawWriteInAFreeze(dice{rand.New(rand.NewPCG(seed, 1))})
		} else if seed%50 == 1 {
			write, c = drawWriteToASource(dice{rand.New(rand.NewPCG(seed, 2))})
		}
		g := c.guard()
		g.OwnAllKinds = slices.Contains(components, manifests.OwnerAllKinds)
		byRule := map[guard.Rule]map[string]string{}
		for _, check := range guard.Checks() {
			verdict, err := g.Judge(t.Context(), check, write.Request)
			if err != nil {
				t.Fatal(err)
			}
			if verdict.Denied() && isMeantFor(g, check, write, verdict) {
				if byRule[check.Rule()] == nil {
					byRule[check.Rule()] = map[string]string{}
				}
				byRule[check.Rule()][match.Path(check)] = verdict.Denial
			}
		}
		for _, denials := range byRule {
			refusals = append(refusals, refusal{write, seed, denials})
		}
	}
	return refusals
}

// isMeantFor has the limits that the documentation gives, and that a check leaves to the API server.
func isMeantFor(g *guard.Guard, check guard.Check, write selection.Write, verdict guard.Verdict) bool {
	switch {
	case write.Subresource == "scale" || check == guard.CheckScale:
		return write.Subresource == "scale" && check == guard.CheckScale
	case check == guard.CheckPoisonImage:
		return write.ID.Kind == "PoisonImage"
	case check == guard.CheckFreeze:
		return write.Subresource == "" // kubectl debug works in a frozen Namespace
	case check != guard.CheckOwner:
		return true
	case write.ID.IsNamespace() || write.ID.GroupKind() == flux.ExternalArtifactKind():
		return true
	case g.OwnAllKinds:
		return write.Subresource == ""
	}
	return write.Old.GetLabels()[v1alpha1.TransferredLabel] != "" && strings.Contains(verdict.Denial, "may not claim it")
}

func missedBy(t *testing.T, webhooks []admissionv1.ValidatingWebhook, refusals []refusal) iter.Seq[refusal] {
	t.Helper()
	server := selection.NewServer(webhooks)
	return func(yield func(refusal) bool) {
		for _, r := range refusals {
			calls, err := server.Calls(t.Context(), r.Write)
			if err != nil {
				t.Fatalf("seed %d: %v", r.seed, err)
			}
			reached := slices.ContainsFunc(slices.Collect(maps.Values(calls)), func(route string) bool { return r.denials[route] != "" })
			if !reached && !yield(r) {
				return
			}
		}
	}
}

func missesAny(t *testing.T, webhooks []admissionv1.ValidatingWebhook, refusals []refusal) bool {
	t.Helper()
	for range missedBy(t, webhooks, refusals) {
		return true
	}
	return false
}

func keysOf(obj *unstructured.Unstructured) string {
	if obj == nil {
		return "none"
	}
	return fmt.Sprint(obj.GetLabels(), obj.GetAnnotations(), obj.GetOwnerReferences())
}
