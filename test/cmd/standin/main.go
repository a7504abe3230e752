// Command standin is the program of every Pod that `make test-cluster` starts. It serves a file store.
package main

import (
	"log"
	"net/http"
	"time"

	"github.com/fluxguard/fluxguard/test/filestore"
)

func main() {
	server := &http.Server{Addr: ":8080", Handler: &filestore.Store{}, ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}
