package guard_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/internal/helmrelease"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/object"
	"github.com/fluxguard/fluxguard/test/property"
)

// inBlockStyle writes a document as helm-controller does, which lets its spec be cut off.
func inBlockStyle(document string) string {
	text, err := yaml.Marshal(object.Parse(document).Object)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// drawRelease returns the manifest of an upgrade of HelmRelease pay, and the cluster that it goes to.
func drawRelease(d dice) (manifest string, g *guard.Guard) {
	pay := writer{client{helm, "helm-controller"}, object.Marks(flux.HelmRelease, "pay"), helmMarks}
	objects := append(banned("image: '"+pick(d, bannedImage, "example.com/other")+"'"), object.Create("kubectl-create", namespace("")))
	var ours, theirs []string
	for range 1 + d.IntN(3) {
		s := drawShape(d)
		if s.kind == flux.HelmRelease || s.kind == flux.ResourceSet || s.kind == "PoisonImage" {
			continue
		}
		creator := pick(d, pay, pay, writer{kustomizeController(), byKustomization("a"), ""})
		obj := object.Apply(creator.fieldManager, s.manifest(creator, "example.com/web:1", "one"))
		if d.oneIn(2) {
			obj = obj.Patch("fluxguard", pick(d, drawKeys(d), drawKeys(d), lock("all", "")))
		}
		if objects = append(objects, obj); creator == pay {
			ours = append(ours, objmeta.IDOf(obj).InventoryID())
		} else {
			theirs = append(theirs, objmeta.IDOf(obj).InventoryID())
		}
		if !d.oneIn(3) {
			manifest += "\n---\n" + inBlockStyle(s.manifest(pay, pick(d, "example.com/web:1", bannedImage), pick(d, "one", "two")))
		}
	}
	release := func(name string, inventory ...string) object.Object {
		return object.Manager(flux.HelmRelease, name, inventory...).
			Patch("controller", "{spec: {releaseName: pay, targetNamespace: shop}, status: {history: [{name: pay, namespace: shop}]}}")
	}
	objects = append(objects, kustomization("a", theirs...), release("pay", ours...))
	if d.oneIn(8) {
		objects = append(objects, release("older"))
	}
	g = newCluster(objects...).guard()
	g.OwnAllKinds = d.oneIn(5)
	// Where no document concerns the rules the shortest is parsed, which would hide a word that is missed.
	if !d.oneIn(4) {
		manifest += "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: x, labels: {" + object.Marks(flux.HelmRelease, "pay") + "}}}"
	}
	return manifest, g
}

// firstSkew returns a release whose verdict changes when only the documents that concern the rules are parsed.
// ignored is a word that ManifestNeeds is taken to have missed.
func firstSkew(t *testing.T, ignored string) string {
	t.Helper()
	for seed := range property.Seeds(600) {
		manifest, g := drawRelease(dice{rand.New(rand.NewPCG(seed, 0))})
		needs, err := g.ManifestNeeds(t.Context(), "shop")
		if err != nil {
			t.Fatal(err)
		}
		denial := func(needs guard.ManifestNeeds) string {
			objects, err := helmrelease.Objects(manifest, needs)
			if err != nil {
				t.Fatal(err)
			}
			verdict, err := g.JudgeRelease(t.Context(), &guard.Release{Name: "pay", Namespace: "shop", Objects: objects, User: guard.User{Username: helm}}, guard.Rules()...)
			if err != nil {
				t.Fatal(err)
			}
			return verdict.Denial
		}
		tested := needs
		tested.Word = func(word string) bool { return word != ignored && needs.Word(word) }
		whole, filtered := denial(wholeManifest()), denial(tested)
		if (whole == "") != (filtered == "") {
			return strings.Join([]string{manifest, "whole: " + whole, "filtered: " + filtered}, "\n")
		}
	}
	return ""
}

func TestConcernsChangeNoVerdict(t *testing.T) {
	if skew := firstSkew(t, ""); skew != "" {
		t.Fatal(skew)
	}
	if testing.Short() {
		return // It takes every seed to need each word.
	}
	for _, word := range []string{"web", "settings", "Namespace", "ExternalArtifact"} {
		if firstSkew(t, word) == "" {
			t.Errorf("no case needs the word %s", word)
		}
	}
}
