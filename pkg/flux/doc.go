// Package flux says what Flux and Helm do. It answers each of these questions once, for the webhook,
// the holds, diff and the rollback alike:
//
//   - What does a manager's object say? See [ReadManager], and [StatusOf] for any of Flux's objects.
//   - Has a manager applied what it was asked to? See [ProgressOf].
//   - Which switches does an object have, and which of them does fluxguard hold? See [SwitchesOf] and [HoldsOf].
//   - How is a source held at a revision? See [CopyOf] and [PinOf].
//   - Is this data? See [DataIn].
//   - Will this manager delete this object? See [Spares] and [Forces].
//   - Does this change uninstall a release? See [Uninstalls].
//   - Has the owner dropped the object? See [HasDropped].
//
// Nothing here calls a cluster. test/flux checks the answers against the real controllers.
package flux
