package chartrepo

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"

	"helm.sh/helm/v4/pkg/helmpath"
	repo "helm.sh/helm/v4/pkg/repo/v1"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
)

// Login is the content of a source's secretRef. It outranks the user's own credentials.
type Login struct {
	Username, Password string
	// DockerConfig is the JSON of a Secret for a registry.
	DockerConfig string
}

func isUnauthorized(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// authenticate sends the source's credentials, or what `helm repo add` stored, to that repository's host only.
func authenticate(request *http.Request, ref Ref) {
	if base, err := url.Parse(ref.Repository); err != nil || base.Host != request.URL.Host || base.Scheme != request.URL.Scheme {
		return
	}
	if ref.Login.Username != "" {
		request.SetBasicAuth(ref.Login.Username, ref.Login.Password)
		return
	}
	known, err := repo.LoadFile(cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml")))
	if err != nil {
		return
	}
	for _, entry := range known.Repositories {
		if entry.Username != "" && strings.TrimSuffix(entry.URL, "/") == strings.TrimSuffix(ref.Repository, "/") {
			request.SetBasicAuth(entry.Username, entry.Password)
		}
	}
}

// forRegistry returns the source's credentials. Without any it logs in as helm does: with Helm's own, or else with Docker's.
func (l Login) forRegistry(host string) (auth.CredentialFunc, error) {
	if l.Username != "" {
		return auth.StaticCredential(host, auth.Credential{Username: l.Username, Password: l.Password}), nil
	}
	var store credentials.Store
	var err error
	if l.DockerConfig != "" {
		if store, err = credentials.NewMemoryStoreFromDockerConfig([]byte(l.DockerConfig)); err != nil {
			return nil, errors.New("the .dockerconfigjson of its secretRef is malformed") // The library's error may quote it.
		}
		return credentials.Credential(store), nil
	}
	if store, err = credentials.NewStore(cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json")), credentials.StoreOptions{}); err != nil {
		return nil, err
	}
	if docker, err := credentials.NewStoreFromDocker(credentials.StoreOptions{}); err == nil {
		store = credentials.NewStoreWithFallbacks(store, docker)
	}
	return credentials.Credential(store), nil
}
