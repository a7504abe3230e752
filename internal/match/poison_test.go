package match_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
	"github.com/fluxguard/fluxguard/test/selection"
)

const digest = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

func entry(image string, anyRegistry bool) (*guard.Poison, error) {
	return guard.ParsePoison(&v1alpha1.PoisonImage{Spec: v1alpha1.PoisonImageSpec{Image: image, AnyRegistry: anyRegistry}})
}

func patterns() []string {
	return []string{
		"nginx", "nginx:1", "nginx:latest", "nginx:*", "nginx:1.[0-4]?", "acme/nginx:l*", "localhost:5000/nginx", "@" + digest, "nginx:1@" + digest,
		"acme/*", "acme/*:1", "library/*", "docker.io/*", "ghcr.io/*", "ghcr.io:443/acme/nginx", "ghcr.io/acme/team/*", "localhost:5000/*", "ghcr.io/library/nginx",
	}
}

func images() []string {
	return []string{
		"nginx", "nginx:1", " nginx:1.25 ", "library/nginx:1", "Index.Docker.io/nginx:1", "registry-1.docker.io/acme/nginx", "docker.io:443/nginx",
		"localhost:5000/nginx:2", "nginx@" + digest, "nginx:1@" + digest, "other.example/x@" + digest, "acme/team/api:1", "acmelegacy/nginx",
		"GHCR.io:443/acme/nginx", "ghcr.io/acme/team/api:1", "mirror.example:5000/docker.io/library/nginx:1", "mirror.example/acme/nginx:1", "my.app:1",
		"ghcr.io./acme/nginx", "ghcr.io.:443/acme/team/api:1", "docker.io./library/nginx:1", "localhost.:5000/nginx", "mirror.example./acme/nginx:1",
	}
}

// An image that the filter misses never reaches the webhook, so it must pass all that an entry bans.
func FuzzFilterMissesNoPoison(f *testing.F) {
	for _, pattern := range patterns() {
		for _, image := range images() {
			f.Add(pattern, false, image)
			f.Add(pattern, true, image)
		}
	}
	f.Fuzz(func(t *testing.T, pattern string, anyRegistry bool, image string) {
		poison, err := entry(pattern, anyRegistry)
		ref, refErr := guard.ParseReference(image)
		if err != nil || refErr != nil {
			return
		}
		entries := []*guard.Poison{poison}
		if poison.Matches(ref) && !match.NewPoisonFilter(entries).Matches(image) {
			t.Fatalf("%q bans %q, and the filter misses it", pattern, image)
		}
		if found := guard.NewPoisonList(entries).Matching(ref, time.Time{}); (len(found) > 0) != poison.Matches(ref) {
			t.Fatalf("%q against %q: the list finds %d entries", pattern, image, len(found))
		}
	})
}

// passes evaluates a filter as the API server does.
func passes(t *testing.T, filter *match.PoisonFilter, extra kinds.Extra) func(manifest string) bool {
	t.Helper()
	addition := match.PoisonAdditions(filter, extra, true)[match.PoisonWebhook]
	webhooks := slices.DeleteFunc(match.Configuration().Webhooks, func(w admissionv1.ValidatingWebhook) bool { return w.Name != match.PoisonWebhook })
	webhooks[0].Rules = addition.Rules
	webhooks[0].MatchConditions = append(webhooks[0].MatchConditions, admissionv1.MatchCondition{Name: match.FilterCondition, Expression: addition.Filter})
	server := selection.NewServer(webhooks)
	return func(manifest string) bool {
		obj := object.Parse(manifest)
		calls, err := server.Calls(t.Context(), selection.Write{Request: &guard.Request{ID: obj.ID(), New: obj.Unstructured, User: guard.User{Username: "bob"}}})
		must.Succeed(t, err)
		return len(calls) > 0
	}
}

func pod(image string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: web}, spec: {containers: [{name: app, image: %q}]}}", image)
}

func TestTheConditionIsTheFilter(t *testing.T) {
	for _, pattern := range patterns() {
		for _, anyRegistry := range []bool{false, true} {
			poison, err := entry(pattern, anyRegistry)
			if err != nil {
				continue
			}
			filter := match.NewPoisonFilter([]*guard.Poison{poison})
			reaches := passes(t, filter, nil)
			for _, image := range images() {
				if reaches(pod(image)) != filter.Matches(image) {
					t.Errorf("%q, in any registry: %t, against %q: the filter says %t", pattern, anyRegistry, image, filter.Matches(image))
				}
			}
		}
	}
}

func TestTheFilterGrowsCoarserBySteps(t *testing.T) {
	hash := func(i int) string { return fmt.Sprintf("@sha256:%x", sha256.Sum256(fmt.Append(nil, i))) }
	for name, tc := range map[string]struct {
		count          int
		image          func(int) string
		says, keepsOut string
	}{
		"tags":         {500, func(i int) string { return fmt.Sprintf("ghcr.io/acme/app-%d:1", i) }, "", "ghcr.io/acme/app-1:2"},
		"repositories": {10_000, func(i int) string { return fmt.Sprintf("ghcr.io/acme/app-%d:1.%d", i%100, i) }, "every tag of", "ghcr.io/acme/other:1.1"},
		"of one":       {2_000, func(i int) string { return fmt.Sprintf("ghcr.io/acme/app:1.%d", i) }, "every tag of", "quay.io/acme/app:1.1"},
		"with digests": {10_000, func(i int) string { return fmt.Sprintf("ghcr.io/acme/app-%d:1.%d%s", i%100, i, hash(i)) }, "with a digest", "ghcr.io/acme/other:1"},
		"some digests": {1_000, func(i int) string { return "acme/app" + hash(i) }, "", "acme/app" + hash(-1)},
		"prefixes":     {10_000, func(i int) string { return fmt.Sprintf("ghcr.io/acme/app-%d:1", i) }, "whole prefixes", "ghcr.io/other/app-1:1"},
		"registries":   {10_000, func(i int) string { return fmt.Sprintf("ghcr.io/team-%d/app:1", i) }, "or registries", "quay.io/team-1/app:1"},
		"one name":     {100, func(i int) string { return fmt.Sprintf("registry.example.com/team-%d/app:1", i) }, "or registries", "quay.io/other/app:1"},
		"everything":   {10_000, func(i int) string { return fmt.Sprintf("r%d.example/app-%[1]d:1", i) }, "passes every image", ""},
	} {
		t.Run(name, func(t *testing.T) {
			entries := []*guard.Poison{must.Value(entry("nginx:1", false))}
			for i := range tc.count {
				entries = append(entries, must.Value(entry(tc.image(i), false)))
			}
			filter := match.NewPoisonFilter(entries)
			if said := filter.Coarseness(); !strings.Contains(said, tc.says) || (said == "") != (tc.says == "") {
				t.Errorf("it says %q", said)
			}
			if size := len(filter.Expression(largestExtra())); size > 100_000 {
				t.Errorf("it has %d bytes", size)
			}
			for i := range tc.count {
				if !filter.Matches(tc.image(i)) {
					t.Fatalf("it misses %s", tc.image(i))
				}
			}
			reaches := passes(t, filter, nil)
			if !reaches(pod(tc.image(7))) || !reaches(pod("nginx:1")) {
				t.Error("the condition misses a banned image")
			}
			if tc.keepsOut != "" && (reaches(pod(tc.keepsOut)) || reaches(pod("redis:1"))) {
				t.Errorf("it passes %s or redis:1", tc.keepsOut)
			}
		})
	}
}

// largestExtra has as many fields as a configuration file may.
func largestExtra() (extra kinds.Extra) {
	for i := range 32 {
		extra = append(extra, kinds.Kind{Group: "example.com", Kind: fmt.Sprint("Database", i), Resource: "databases", Images: fmt.Sprintf("spec.part%d.template.spec.containers[].image", i)})
	}
	return extra
}

func TestAFieldOfAnotherTypeRefusesNothing(t *testing.T) {
	extra := kinds.Extra{{Group: "example.com", Kind: "Widget", Resource: "widgets", Images: "spec.main.image spec.parts[].tools[].image spec.all[]"}}
	reaches := passes(t, match.NewPoisonFilter([]*guard.Poison{must.Value(entry("bad", false))}), extra)
	for spec, want := range map[string]bool{
		"main: {image: bad}": true, "parts: [{}, {tools: [{image: good}, {image: ' bad '}]}]": true, "all: [good, bad]": true,
		"": false, "main: bad": false, "main: {image: {name: bad}}": false, "main: null": false, "main: [bad]": false, "parts: bad": false, "parts: [bad, 1, [bad]]": false, "all: {bad: bad}": false,
	} {
		manifest := "{apiVersion: example.com/v1, kind: Widget, metadata: {namespace: shop, name: a}, spec: {" + spec + "}}"
		isJudged := slices.ContainsFunc(guard.ImagesOf(extra[0], object.Parse(manifest).Unstructured), func(i guard.Image) bool { return strings.Contains(i.Reference, "bad") })
		if reaches(manifest) != want || isJudged != want {
			t.Errorf("%q: the rule sees it: %t, and want %t of both", spec, isJudged, want)
		}
	}
}
