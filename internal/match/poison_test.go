package match_test

import (
	"fmt"
	"testing"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

const digest = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

func entry(image string) (*guard.Poison, error) {
	return guard.ParsePoison(&v1alpha1.PoisonImage{Spec: v1alpha1.PoisonImageSpec{Image: image}})
}

// An image that the filter misses never reaches the webhook, so it must pass all that an entry bans.
func FuzzFilterMissesNoPoison(f *testing.F) {
	patterns := []string{"nginx", "nginx:1", "nginx:latest", "nginx:*", "nginx:1.[0-4]?", "acme/nginx:l*", "localhost:5000/nginx", "@" + digest, "nginx:1@" + digest}
	images := []string{
		"nginx", "nginx:1", " nginx:1.25 ", "library/nginx:1", "Index.Docker.io/nginx:1", "registry-1.docker.io/acme/nginx",
		"localhost:5000/nginx:2", "nginx@" + digest, "nginx:1@" + digest, "other.example/x@" + digest,
	}
	for _, pattern := range patterns {
		for _, image := range images {
			f.Add(pattern, image)
		}
	}
	f.Fuzz(func(t *testing.T, pattern, image string) {
		poison, err := entry(pattern)
		if err != nil {
			return
		}
		passes := match.NewPoisonFilter([]*guard.Poison{poison}).Matches(image)
		if ref, err := guard.ParseReference(image); err == nil && poison.Matches(ref) && !passes {
			t.Fatalf("%q bans %q, and the filter misses it", pattern, image)
		}
	})
}

func TestFilterSize(t *testing.T) {
	for entries, passesEverything := range map[int]bool{0: false, 700: false, 10_000: true} {
		list := make([]*guard.Poison, entries)
		for i := range list {
			var err error
			if list[i], err = entry(fmt.Sprintf("ghcr.io/acme/service-%d:1.4.2", i)); err != nil {
				t.Fatal(err)
			}
		}
		filter := match.NewPoisonFilter(list)
		if filter.Matches("ghcr.io/acme/service-1:1.4.3") != passesEverything || len(filter.Expression()) > 100_000 {
			t.Errorf("%d entries: passes another tag: %t, in %d bytes of CEL", entries, !passesEverything, len(filter.Expression()))
		}
	}
}
