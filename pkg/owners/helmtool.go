package owners

// helm is the CLI. Under a HelmRelease, Fleet or Terraform the same marks are
// written by that tool's field manager, so they make no second owner.
func helm() Tool {
	return Tool{
		Kind:          Helm,
		FieldManagers: []string{"helm"},
		Name:          Key{Annotation: helmNameKey},
		Namespace:     Key{Annotation: helmNamespaceKey},
	}
}
