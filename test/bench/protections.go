package main

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// manyProtections protects claims of one Namespace, and then ends each protection.
func (b *bench) manyProtections(ctx context.Context) error {
	c, err := b.newCluster(ctx, sandbox.Options{NoControllerManager: true})
	if err != nil {
		return err
	}
	few, fewBytes, err := c.protectAndUndo(ctx, "few", 1000)
	if err != nil {
		return err
	}
	many, manyBytes, err := c.protectAndUndo(ctx, "many", 10_000)
	b.ratio("Protecting 10,000 claims of one Namespace, and ending that", seconds(many), seconds(few), "for 1,000", atMost(10*linear))
	b.ratio("Bytes of the mark on that Namespace", count(manyBytes), count(fewBytes), "for 1,000", atMost(linear))
	return err
}

// protectAndUndo returns once the webhook has lifted the mark again.
func (c *cluster) protectAndUndo(ctx context.Context, namespace string, claims int) (took time.Duration, markSize int, err error) {
	path := "/api/v1/namespaces/" + namespace
	claim := func(i int) string { return fmt.Sprintf("%s/persistentvolumeclaims/claim-%05d", path, i) }
	awaitMark := func(isWanted bool) error {
		return eventually(ctx, func() error {
			var container corev1.Namespace
			if err := c.get(ctx, path, &container); err != nil {
				return err
			}
			mark := container.Annotations[v1alpha1.KeptForAnnotation]
			if markSize = max(markSize, len(mark)); (mark != "") != isWanted {
				return fmt.Errorf("the mark on %s is %q", namespace, mark)
			}
			return nil
		})
	}
	if err := c.send(ctx, create(path, fmt.Sprintf(`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":%q}}`, namespace))); err != nil {
		return 0, 0, err
	}
	started := time.Now()
	err = c.fill(ctx, "protected claims", claims, func(i int) []write {
		return []write{create(claim(i), fmt.Sprintf(`{"apiVersion":"v1","kind":"PersistentVolumeClaim","metadata":{"name":"claim-%05d","labels":{%q:"true"}},
			"spec":{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}}}}`, i, v1alpha1.ProtectedLabel))}
	})
	if err == nil {
		err = awaitMark(true)
	}
	if err == nil {
		err = c.fill(ctx, "ends of protections", claims, func(i int) []write {
			return []write{merge(claim(i), "kubectl-label", fmt.Sprintf(`{"metadata":{"labels":{%q:null}}}`, v1alpha1.ProtectedLabel))}
		})
	}
	if err == nil {
		err = awaitMark(false)
	}
	return time.Since(started), markSize, err
}
