package faults_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/internal/helmrelease"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

func TestAReleaseMeetsABanThatTheWatchHasMissed(t *testing.T) {
	s := sandbox.New(t, sandbox.Options{NoControllerManager: true})
	var isBroken atomic.Bool
	direct := must.Value(s.ServiceAccountKubeconfig(t.Context(), match.Namespace, match.Name))
	proxy, err := s.StartProxy(direct, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		// The cache would also catch up by a list of its own, which it reads in pages of 100.
		isForTheCache := r.URL.Query().Has("watch") || r.URL.Query().Get("limit") == "100"
		if isBroken.Load() && isForTheCache && strings.HasSuffix(r.URL.Path, "/poisonimages") {
			http.Error(w, "broken", http.StatusInternalServerError)
			return
		}
		apiServer.ServeHTTP(w, r)
	})
	must.Succeed(t, err)
	replica := s.Replicas[0]
	must.Succeed(t, replica.Kill())
	replica.Args = append(slices.Clone(replica.Args), "--kubeconfig="+proxy.Kubeconfig)
	must.Succeed(t, replica.Start(t.Context()))
	defer func() { _ = replica.Kill(); proxy.Close() }() // The proxy waits for the replica's watches.
	isBroken.Store(true)
	proxy.CloseClientConnections()
	must.Succeed(t, s.Apply(t.Context(), `{apiVersion: fluxguard.io/v1alpha1, kind: PoisonImage, metadata: {name: new}, spec: {image: "acme/web:2"}}`))

	pending := helmrelease.Release{Name: "web", Namespace: "default", Manifest: fluxsim.Deployment("default", "web", "acme/web:2")}
	pending.Info.Status = "pending-install"
	sandbox.Eventually(t, func() error {
		err := s.Client.Create(t.Context(), &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "release", Labels: map[string]string{"owner": "helm"}},
			Type:       helmrelease.SecretType,
			StringData: map[string]string{"release": base64.StdEncoding.EncodeToString(must.Value(json.Marshal(pending)))},
		}, client.DryRunAll)
		if err == nil || !strings.Contains(err.Error(), "banned by PoisonImage/new") {
			return fmt.Errorf("the release is not refused for its image: %w", err)
		}
		return nil
	})
}

func TestABanIsConfirmedThoughThePluginsWatchStalls(t *testing.T) {
	s := sandbox.New(t, sandbox.Options{NoControllerManager: true})
	var hasStalled atomic.Bool
	proxy := must.Value(s.StartProxy(s.Kubeconfig, func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if r.URL.Query().Has("watch") && !hasStalled.Swap(true) {
			_ = http.NewResponseController(w).Flush() // The plugin may have gone.
			<-r.Context().Done()
			return
		}
		apiServer.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	out, err := s.Run(t, "", "kubectl", "fluxguard", "poison", "add", "acme/web:2", "--kubeconfig", proxy.Kubeconfig)
	if err != nil || !hasStalled.Load() {
		t.Errorf("a watch has stalled: %t, and the command says %v: %s", hasStalled.Load(), err, out)
	}
}
