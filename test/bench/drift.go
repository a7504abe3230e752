package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fluxcd/pkg/tar"
	"github.com/opencontainers/go-digest"
	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// deployed is a Kustomization whose objects are as its source says.
type deployed struct {
	name, dir string
	objects   int
}

func (d deployed) drift() command {
	return command{line: fmt.Sprintf("kubectl fluxguard drift ks/%s -n %s", d.name, home), prints: fmt.Sprintf("clean (%d objects", d.objects)}
}

func (d deployed) fluxDiff() command {
	return command{line: fmt.Sprintf("flux diff kustomization %s -n %s --progress-bar=false --path %s", d.name, home, d.dir)}
}

func (b *bench) drift(ctx context.Context) error      { return b.driftUpTo(ctx, false) }
func (b *bench) driftLarge(ctx context.Context) error { return b.driftUpTo(ctx, true) }

// newDriftCluster also returns the server of its sources' artifacts, which the caller closes.
func (b *bench) newDriftCluster(ctx context.Context) (*cluster, *httptest.Server, error) {
	c, err := b.newCluster(ctx, sandbox.Options{NoControllerManager: true, NoInstall: true})
	if err == nil {
		err = c.send(ctx, namespaces()...)
	}
	if err != nil {
		return nil, nil, err
	}
	return c, httptest.NewServer(http.FileServer(http.Dir(filepath.Join(c.Dir, "sources")))), nil
}

// driftOfMany has Kustomizations that need kustomize itself, since they set targetNamespace.
func (b *bench) driftOfMany(ctx context.Context) error {
	const managers = 200
	c, artifacts, err := b.newDriftCluster(ctx)
	if err != nil {
		return err
	}
	defer artifacts.Close()
	var theirs time.Duration
	for i := range managers {
		d, err := c.deploy(ctx, artifacts.URL, app(i), 4, "  targetNamespace: "+apps+"\n")
		if err != nil {
			return err
		}
		took, err := c.run(ctx, d.fluxDiff())
		if err != nil {
			return err
		}
		theirs += took.time
	}
	ours, err := c.race(ctx, 3, command{line: "kubectl fluxguard drift -A", prints: "clean (4 objects", times: managers})
	if err != nil {
		return err
	}
	b.ratio("`drift -A` on 200 Kustomizations with `targetNamespace`", seconds(ours[0].time), seconds(theirs), "`flux diff`", atMost(0.1))
	return nil
}

func (b *bench) driftUpTo(ctx context.Context, tenfold bool) error {
	c, artifacts, err := b.newDriftCluster(ctx)
	if err != nil {
		return err
	}
	defer artifacts.Close()

	small, err := c.deploy(ctx, artifacts.URL, "small", 500, "")
	if err != nil {
		return err
	}
	costs, err := c.race(ctx, 3, small.drift(), small.fluxDiff())
	if err != nil {
		return err
	}
	b.ratio("`drift` on 500 unchanged objects", seconds(costs[0].time), seconds(costs[1].time), "`flux diff`", atMost(0.2))

	ours, oursErr := c.countRequests(ctx, small.drift())
	theirs, theirsErr := c.countRequests(ctx, small.fluxDiff())
	if err := errors.Join(oursErr, theirsErr); err != nil {
		return err
	}
	if ours.all == 0 || theirs.dryRuns < small.objects {
		return fmt.Errorf("the count misses requests: %+v of drift, %+v of flux diff", ours, theirs)
	}
	b.limit("Its API requests beyond discovery", count(ours.all), count(20))
	b.ratio("Its dry-runs", count(ours.dryRuns), count(theirs.dryRuns), "`flux diff`", atMost(0))

	// Being fast counts only if it would have seen a change.
	if err := c.send(ctx, merge(configMaps+small.name+"-0", "kubectl-edit", `{"data":{"region":"south"}}`)); err != nil {
		return err
	}
	if _, err := c.run(ctx, command{line: small.drift().line, exit: 1, prints: "south"}); err != nil || !tenfold {
		return err
	}

	large, err := c.deploy(ctx, artifacts.URL, "large", 5000, "")
	if err != nil {
		return err
	}
	// The small one is not timed again: it would now list the objects of the large one too.
	scaled, err := c.race(ctx, 1, large.drift())
	if err != nil {
		return err
	}

	b.ratio("`drift` on 5,000 unchanged objects", seconds(scaled[0].time), seconds(costs[0].time), "on 500", atMost(10*linear))
	return nil
}

// deploy publishes a source of so many objects, and applies it as kustomize-controller would. spec has further lines of the Kustomization's.
func (c *cluster) deploy(ctx context.Context, artifactServer, name string, objects int, spec string) (deployed, error) {
	d := deployed{name, filepath.Join(c.Dir, "sources", name), objects}
	manifests, err := manifestsOf(name, objects)
	if err != nil {
		return d, err
	}
	var archive bytes.Buffer
	err = errors.Join(os.MkdirAll(d.dir, 0o750),
		os.WriteFile(filepath.Join(d.dir, "kustomization.yaml"), []byte("resources: [objects.yaml]\n"), 0o600),
		os.WriteFile(filepath.Join(d.dir, "objects.yaml"), []byte(manifests), 0o600))
	if err == nil {
		_, err = tar.Tar(d.dir, &archive)
	}
	if err := errors.Join(err, os.WriteFile(d.dir+".tgz", archive.Bytes(), 0o600)); err != nil {
		return d, err
	}

	source := "/apis/source.toolkit.fluxcd.io/v1/namespaces/" + home + "/gitrepositories/" + name
	err = c.send(ctx,
		apply(source, fmt.Sprintf(
			`{"apiVersion":"source.toolkit.fluxcd.io/v1","kind":"GitRepository","metadata":{"name":%q},"spec":{"interval":"1m","url":"https://example.com/fleet"}}`, name)),
		merge(source+"/status", "source-controller", fmt.Sprintf(
			`{"status":{"artifact":{"url":"%s/%s.tgz","path":"%[2]s.tgz","digest":%q,"revision":"main","lastUpdateTime":"2026-01-01T00:00:00Z"}}}`,
			artifactServer, name, digest.FromBytes(archive.Bytes()))),
		apply(kustomizations+name, fluxsim.Kustomization(home, name, name)+spec))
	if err != nil {
		return d, err
	}
	flux, err := fluxsim.New(c.Config)
	if err != nil {
		return d, err
	}
	if err := flux.Reconcile(ctx, home, name, manifests); err != nil {
		return d, err
	}
	return d, c.send(ctx, merge(kustomizations+name+"/status", fluxsim.FieldManager, `{"status":{"lastAppliedRevision":"main"}}`))
}

// manifestsOf returns applications of four objects each.
func manifestsOf(prefix string, objects int) (string, error) {
	var manifests strings.Builder
	for i := range objects / 4 {
		name := fmt.Sprint(prefix, "-", i)
		for _, object := range []string{
			deployment(name, "", image(name, "1.0.0")).body,
			configMap(name, "").body,
			serviceAccount(name, "").body,
			service(name, "").body,
		} {
			document, err := yaml.JSONToYAML([]byte(object))
			if err != nil {
				return "", err
			}
			fmt.Fprintf(&manifests, "---\n%s", document)
		}
	}
	return manifests.String(), nil
}
