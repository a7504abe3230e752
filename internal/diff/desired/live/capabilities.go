package live

import (
	"slices"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
)

// Capabilities returns the cluster's version and APIs, by which charts choose what to render.
func (c *Cluster) Capabilities() (*common.Capabilities, error) {
	version, err := c.clientset.Discovery().ServerVersion()
	if err != nil {
		return nil, err
	}
	apis, err := action.GetVersionSet(c.clientset.Discovery())
	if err != nil {
		return nil, err
	}
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion = common.KubeVersion{Version: version.GitVersion, Major: version.Major, Minor: version.Minor}
	capabilities.APIVersions = slices.Sorted(slices.Values(apis))
	return capabilities, nil
}
