// Command emptywebhook is the benchmark's baseline: controller-runtime's webhook server with a
// handler that admits everything.
package main

import (
	"context"
	"flag"
	"log"
	"net"
	"net/http"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

func main() {
	certDir := flag.String("cert-dir", "", "directory of tls.crt and tls.key")
	webhookAddress := flag.String("webhook-address", "127.0.0.1:9443", "address for admission reviews")
	healthAddress := flag.String("health-address", "127.0.0.1:8081", "address that answers 200 once reviews are served")
	flag.Parse()
	address, err := net.ResolveTCPAddr("tcp", *webhookAddress)
	if err != nil {
		log.Fatal(err)
	}

	ctrllog.SetLogger(logr.Discard())
	server := webhook.NewServer(webhook.Options{Host: address.IP.String(), Port: address.Port, CertDir: *certDir})
	server.Register("/", &admission.Webhook{Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
		return admission.Allowed("")
	})})
	go func() {
		log.Fatal(http.ListenAndServe(*healthAddress, healthz.CheckHandler{Checker: server.StartedChecker()}))
	}()
	log.Fatal(server.Start(context.Background()))
}
