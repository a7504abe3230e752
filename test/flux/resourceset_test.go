package flux_test

// Flux Operator strips the marks of a Kustomization before it applies its own.
func setClaimsNamespace(s *scene) {
	s.needs(fluxOperator)
	s.deploy(shop)
	survived := s.remember(shopObjects()...)
	s.apply(resourceSet("set", shop))
	s.awaitPart("rset/set", message, "is owned by Kustomization/NS/apps")
	s.expect("ns/NS-shop", appliedBy, "apps")

	s.deploy(configMap("NS", "stays"))
	s.awaitReady("rset/set")
	s.expect("ns/NS-shop", `{.metadata.labels.resourceset\.fluxcd\.controlplane\.io/name}`, "set")
	survived()
}

// A ResourceSet cannot pass over one object, so all of it is paused.
func setLock(s *scene) {
	s.needs(fluxOperator)
	const paused = `{.metadata.annotations.fluxcd\.controlplane\.io/reconcile}`
	s.deploy(resourceSet("set", pair("1")))
	s.awaitReady("rset/set")
	s.run("kubectl fluxguard lock deploy/web")
	s.deploy(resourceSet("set", pair("2")))
	s.expect("rset/set", paused, "disabled")
	s.expect("deploy/web", image, imageOf("web", "1"))
	s.fails("kubectl delete rset/set --wait=false", "is held for the lock")

	s.run("kubectl fluxguard unlock deploy/web")
	s.await("deploy/web", image, imageOf("web", "2"))
	s.expect("rset/set", paused+held, "")
}
