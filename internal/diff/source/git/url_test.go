package git

import "testing"

func TestIdentity(t *testing.T) {
	for want, spellings := range map[string][]string{
		"github.com/acme/fleet": {
			"https://github.com/acme/fleet", "https://x:token@GitHub.com/Acme/Fleet.git/", "git@github.com:acme/fleet.git",
			"ssh://git@github.com/acme/fleet", "ssh://git@ssh.github.com:443/acme/fleet.git", "ssh://git@github.com:22/acme/fleet",
		},
		"github.com/acme/fleet-apps":    {"https://github.com/acme/fleet-apps"},
		"git.example/42/fleet":          {"git@git.example:42/fleet", "https://git.example/42/fleet"},
		"dev.azure.com/acme/shop/fleet": {"https://acme@dev.azure.com/acme/shop/_git/fleet", "ssh://git@ssh.dev.azure.com/v3/acme/shop/fleet"},
		"git.example/shop/fleet":        {"https://git.example/scm/shop/fleet.git", "ssh://git@git.example:7999/shop/fleet.git"},
	} {
		for _, url := range spellings {
			if got := Identity(url); got != want {
				t.Errorf("%s: got %s", url, got)
			}
		}
	}
}
