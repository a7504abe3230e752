package flux_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// withPlugin runs the plugin of an earlier release, which a flag of the test names.
func (s *scene) withPlugin(flag, line string, rest ...string) {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), option(flag), slices.Concat([]string{"--namespace=" + s.namespace}, strings.Fields(s.expand(line)), rest)...)
	cmd.Env = append(os.Environ(), s.Env()...)
	if out, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %s: %v\n%s", flag, line, err, out)
	}
}

func (s *scene) withFormat1(line string, rest ...string) {
	s.t.Helper()
	s.withPlugin("format-1-plugin", line, rest...)
}

func (s *scene) setImage(image string) client.Patch {
	return client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, `[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":%q}]`, s.expand(image)))
}

// refusals dry-runs a patch of each target, and wants each refused.
func (s *scene) refusals(patches map[string]client.Patch) func(context.Context) error {
	return func(ctx context.Context) error {
		for target, patch := range patches {
			if err := s.Client.Patch(ctx, s.stub(target), patch, client.DryRunAll); !apierrors.IsForbidden(err) {
				return fmt.Errorf("%s was not refused: %w", target, err)
			}
		}
		return nil
	}
}

// upgradeFromFormat1 stores every kind of lock, hold, ban, transfer and contest with the first release, and upgrades under traffic.
func upgradeFromFormat1(s *scene) {
	nodes, _ := s.place.(*pods)
	s.withFormat1("install --image="+option("format-1-image"), nodes.certificateFlags(s.t)...)
	s.serveChart()
	inShop := strings.NewReplacer("namespace: NS,", "namespace: NS-shop,", "namespace: NS}", "namespace: NS-shop}")
	content := func(tag string) tree {
		return tree{
			"apps":  pair(tag) + helmRelease(deployment("pay", tag)) + shop + kustomization("shop", "repo") + kustomization("other", "repo"),
			"shop":  inShop.Replace(deployment("cart", tag)),
			"other": deployment("other", tag) + namespaceNamed("NS-moving") + namespaceNamed("NS-contested"),
		}
	}
	for i, tag := range []string{"1", "2"} {
		s.deployChildren(content(tag), "shop", "other")
		s.await("hr/app", ready+" "+lastRelease, fmt.Sprint("True ", i+1))
		s.await("deploy/pay", rollouts, tag)
	}
	survived := s.remember(append(shopObjects(), "deploy/web", "deploy/api", "deploy/pay", "deploy/NS-shop/cart", "ns/NS-moving", "ns/NS-contested")...)

	s.commit("rival", tree{"rival": namespaceNamed("NS-contested")})
	s.apply(kustomization("rival", "rival"))
	s.awaitPart("ns/NS-contested", contest, "Kustomization/NS/rival")
	s.withFormat1("transfer ns/NS-moving --to Kustomization/NS/rival --force")
	s.withFormat1("lock deploy/web -m INC-1 --for 2h --allow bob")
	s.withFormat1("lock deploy/api --images-only")
	s.withFormat1("lock deploy/pay --rollback")
	s.withFormat1("lock ks/other")
	s.withFormat1("lock ns/NS-shop")
	s.withFormat1("poison add " + imageOf("bad", "1") + " --strict --for 2h")
	s.withFormat1("poison add registry.invalid/NS --semver <2")
	s.awaitSaying("kubectl run probe --dry-run=server --image=registry.invalid/NS:1.0.0", "poison image")
	s.deployTree(content("3"))

	refused := s.refusals(map[string]client.Patch{
		"deploy/web": s.setImage("web:9"), "deploy/api": s.setImage("api:9"), "deploy/pay": s.setImage("pay:9"), "deploy/NS-shop/cart": s.setImage("cart:9"),
		"deploy/other": s.setImage(imageOf("bad", "1")), "hr/app": mergePatch([]byte(`{"spec":{"suspend":false}}`)),
	})
	stop := s.traffic(func(ctx context.Context) error {
		return errors.Join(refused(ctx), s.Client.Patch(ctx, s.stub("deploy/other"), s.setImage("other:9"), client.DryRunAll))
	})
	s.install(s.t)
	stop()

	s.says("kubectl fluxguard locks -A -o wide", "INC-1", "bob", "images", "HelmRelease/NS/app", "Kustomization/NS/shop", "kustomization/other")
	s.says("kubectl fluxguard owners ns/NS-moving -o json", "transferredTo")
	s.awaitPart("ns/NS-contested", contest, "Kustomization/NS/rival")
	s.fails("kubectl run probe --dry-run=server --image=registry.invalid/NS:1.0.0", "poison image")
	deployed := map[string]string{"deploy/web": "web", "deploy/api": "api", "deploy/NS-shop/cart": "cart", "deploy/other": "other"}
	for target, name := range deployed {
		s.expect(target, image, imageOf(name, "2"))
	}
	s.expect("deploy/pay", image, imageOf("pay", "1"))

	s.run("kubectl fluxguard transfer ns/NS-moving --undo")
	s.run("kubectl fluxguard poison remove registry.invalid/NS " + imageOf("bad", "1"))
	s.run("kubectl fluxguard unlock deploy/web deploy/api deploy/pay ks/other ns/NS-shop")
	s.run("kubectl delete ks/rival")
	deployed["deploy/pay"] = "pay"
	for target, name := range deployed {
		s.await(target, image+locked+held+kept, imageOf(name, "3"))
	}
	for _, target := range []string{"hr/app", "ks/shop", "ks/other", "ns/NS-shop", "ns/NS-moving", "ns/NS-contested"} {
		s.await(target, locked+held+kept+contest+suspended, "")
	}
	survived()
}
