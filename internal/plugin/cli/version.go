package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/internal/plugin/install"
	"github.com/fluxguard/fluxguard/internal/version"
)

type versions struct {
	Client string `json:"client"`
	// Webhook is the tag of Image. Both are absent when fluxguard is not installed.
	Webhook string `json:"webhook,omitempty"`
	Image   string `json:"image,omitempty"`
}

func newVersionCommand(s *session) *cobra.Command {
	var format reportFormat
	var clientOnly bool
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the versions of the plugin and the webhook",
		Example: templates.Examples(`
			# Without asking a cluster
			kubectl fluxguard version --client`),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			found := versions{Client: version.String()}
			if !clientOnly {
				err = found.addWebhook(cmd.Context(), s)
			}
			if format.structured() {
				return cmp.Or(format.encode(s.Out, found), err)
			}
			s.say("Client Version: %s", found.Client)
			switch {
			case clientOnly || err != nil:
			case found.Image == "":
				s.say("Webhook Version: not installed")
			default:
				s.say("Webhook Version: %s (%s)", cmp.Or(found.Webhook, "unknown"), found.Image)
			}
			return err
		},
	}
	format.addFlag(cmd)
	cmd.Flags().BoolVar(&clientOnly, "client", false, "Print only the plugin's version")
	return cmd
}

func (v *versions) addWebhook(ctx context.Context, s *session) error {
	installer, err := s.connectInstaller(install.Connect)
	if err != nil {
		return err
	}
	v.Image, v.Webhook, err = installer.WebhookImage(ctx)
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
