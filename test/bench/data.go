package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
)

const (
	databaseClaims = 4
	// teamDatabases share a Namespace.
	teamDatabases = 25
)

func team(database int) string { return fmt.Sprintf("team-%03d", database/teamDatabases) }

func databaseName(i int) string { return fmt.Sprintf("database-%05d", i) }

func databasePath(i int) string {
	return "/apis/apps/v1/namespaces/" + team(i) + "/statefulsets/" + databaseName(i)
}

func claimName(database, replica int) string {
	return fmt.Sprintf("data-%s-%d", databaseName(database), replica)
}

// addDatabases adds StatefulSets with so many volume claims in all.
func (c *cluster) addDatabases(ctx context.Context, claims int) error {
	databases := claims / databaseClaims
	err := c.fill(ctx, "Namespaces", databases/teamDatabases, func(i int) []write { return []write{namespace(team(i * teamDatabases))} })
	if err != nil {
		return err
	}
	return c.store(ctx, "databases", 0, databases, database)
}

// database is a StatefulSet that a hub's Flux has applied, and its volume claims. It owns them, so the webhook has to know each.
func database(i int) []write {
	name, uid := databaseName(i), uuid.NewUUID()
	writes := []write{apply(databasePath(i), oneLine(fmt.Sprintf(`{"apiVersion":"apps/v1","kind":"StatefulSet","metadata":{"name":%q,
		"labels":{"kustomize.toolkit.fluxcd.io/name":"databases","kustomize.toolkit.fluxcd.io/namespace":"hub"}},"spec":{"replicas":%d,
		"selector":{"matchLabels":{"app":%[1]q}},"template":{"metadata":{"labels":{"app":%[1]q}},"spec":%[3]s}}}`,
		name, databaseClaims, podSpec(image("database", "1.0.0")))))}
	for replica := range databaseClaims {
		claim := claimName(i, replica)
		writes = append(writes, create("/api/v1/namespaces/"+team(i)+"/persistentvolumeclaims/"+claim, fmt.Sprintf(`{"apiVersion":"v1","kind":"PersistentVolumeClaim",
			"metadata":{"name":%q,"labels":{"app":%q},"ownerReferences":[{"apiVersion":"apps/v1","kind":"StatefulSet","name":%[2]q,"uid":%q,"controller":true}]},
			"spec":{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}}}}`, claim, name, uid)))
	}
	return writes
}

// expectDataKept fails unless the deletion of a database is refused for the sake of its claims.
func (c *cluster) expectDataKept(ctx context.Context, i int) error {
	err := c.api.Delete().AbsPath(databasePath(i)).Param("dryRun", metav1.DryRunAll).Do(ctx).Error()
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), claimName(i, 0)) {
		return nil
	}
	return errors.Join(fmt.Errorf("the claims of %s are not protected", databaseName(i)), err)
}

// waitingGate is a source, and a gate at which its revision waits. Only [cluster.store] keeps their status.
func waitingGate(i int) []write {
	source := func(name, keys, ref, commit string) write {
		return create("/apis/source.toolkit.fluxcd.io/v1/namespaces/"+home+"/gitrepositories/"+name, fmt.Sprintf(`{"apiVersion":"source.toolkit.fluxcd.io/v1",
			"kind":"GitRepository","metadata":{"name":%q%s},"spec":{"interval":"1m","url":"https://git.example.com/%s","ref":%s},
			"status":{"artifact":{"revision":"main@sha1:%s","digest":"sha256:0","path":"a","url":"a","lastUpdateTime":"2026-01-01T00:00:00Z"}}}`, name, keys, app(i), ref, commit))
	}
	approved, waiting := strings.Repeat("a", 40), strings.Repeat("b", 40)
	keys := fmt.Sprintf(`,"labels":{%q:"true"},"annotations":{%q:%q}`, v1alpha1.GatedLabel, v1alpha1.FollowsAnnotation, app(i))
	return []write{source(app(i), "", `{"branch":"main"}`, waiting), source(app(i)+"-gate", keys, fmt.Sprintf(`{"commit":%q}`, approved), approved)}
}
