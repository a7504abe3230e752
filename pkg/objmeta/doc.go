// Package objmeta reads and writes the metadata of any Kubernetes object: its [ID], its labels and annotations,
// and the field managers that have set them. Nothing here knows Flux, or calls a cluster.
package objmeta
