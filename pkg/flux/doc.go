// Package flux says what Flux and Helm do. It answers each of these questions once, for the webhook,
// the holds, diff and the rollback alike:
//
//   - Is this data? See [DataIn].
//   - Will this manager delete this object? See [Spares] and [Forces].
//   - Does this change uninstall a release? See [Uninstalls].
//   - Has the owner dropped the object? See [HasDropped].
//
// Nothing here calls a cluster. test/flux checks the answers against the real controllers.
package flux
