package kinds

// All yields every row of the table.
//
// It is an iterator, and not a function that returns a slice, so that the rows
// stay on the stack: every admission request looks up its kind.
func All(yield func(Kind) bool) {
	const (
		template = "spec.template.spec"
		source   = "source.toolkit.fluxcd.io"
		image    = "image.toolkit.fluxcd.io"
		operator = "fluxcd.controlplane.io"
		watcher  = "source.extensions.fluxcd.io"

		postgres   = "postgresql.cnpg.io"
		catalog    = "spec.images[].image spec.images[].extensions[].image.reference spec.componentImages[].image"
		monitoring = "monitoring.coreos.com"
		monitor    = "spec.image spec.containers[].image spec.initContainers[].image spec.volumes[].image.reference"
		knative    = "serving.knative.dev"
		templated  = template + ".containers[].image " + template + ".initContainers[].image " + template + ".volumes[].image.reference"
	)
	rows := [...]Kind{
		// Workloads.
		{Group: "apps", Kind: "Deployment", Resource: "deployments", PodSpec: template, Frozen: true, Tracked: true, FluxV1Lock: true},
		{Group: "apps", Kind: "StatefulSet", Resource: "statefulsets", PodSpec: template, Frozen: true, Tracked: true, OwnsClaims: true, FluxV1Lock: true},
		{Group: "apps", Kind: "DaemonSet", Resource: "daemonsets", PodSpec: template, Frozen: true, Tracked: true, FluxV1Lock: true},
		{Group: "apps", Kind: "ReplicaSet", Resource: "replicasets", PodSpec: template, Frozen: true, Tracked: true, Replacement: true},
		{Group: "batch", Kind: "Job", Resource: "jobs", PodSpec: template, Frozen: true, Tracked: true, RunsOnce: true},
		{Group: "batch", Kind: "CronJob", Resource: "cronjobs", PodSpec: "spec.jobTemplate.spec.template.spec", Frozen: true, Tracked: true, FluxV1Lock: true},
		{Kind: "Pod", Resource: "pods", PodSpec: "spec", Frozen: true, Tracked: true, Replacement: true},
		{Kind: "ReplicationController", Resource: "replicationcontrollers", PodSpec: template, Frozen: true, Tracked: true},
		{Kind: "PodTemplate", Resource: "podtemplates", PodSpec: "template.spec", Frozen: true, Tracked: true},
		{Group: "argoproj.io", Kind: "Rollout", Resource: "rollouts", PodSpec: template, Frozen: true, Tracked: true},
		{Group: "keda.sh", Kind: "ScaledJob", Resource: "scaledjobs", PodSpec: "spec.jobTargetRef.template.spec", Frozen: true, Tracked: true},
		{Group: "apps.kruise.io", Kind: "CloneSet", Resource: "clonesets", PodSpec: template, Frozen: true, Tracked: true},

		// Operators' resources. A refusal of the Pods that an operator makes of one would show only in its log.
		{Group: postgres, Kind: "Cluster", Resource: "clusters", Images: "spec.imageName spec.postgresql.extensions[].image.reference", Tracked: true, OwnsClaims: true},
		{Group: postgres, Kind: "Pooler", Resource: "poolers", Images: "spec.pgbouncer.image " + templated},
		{Group: postgres, Kind: "ImageCatalog", Resource: "imagecatalogs", Images: catalog},
		{Group: postgres, Kind: "ClusterImageCatalog", Resource: "clusterimagecatalogs", ClusterScoped: true, Images: catalog},
		{Group: monitoring, Kind: "Prometheus", Resource: "prometheuses", Images: monitor + " spec.thanos.image"},
		{Group: monitoring, Kind: "PrometheusAgent", Resource: "prometheusagents", Images: monitor},
		{Group: monitoring, Kind: "Alertmanager", Resource: "alertmanagers", Images: monitor},
		{Group: monitoring, Kind: "ThanosRuler", Resource: "thanosrulers", Images: monitor},
		{Group: knative, Kind: "Service", Resource: "services", Images: templated},
		{Group: knative, Kind: "Configuration", Resource: "configurations", Images: templated, Replacement: true},

		// Other kinds of Kubernetes. The webhook never reads Secrets.
		{Kind: "Namespace", Resource: "namespaces", ClusterScoped: true, Tracked: true, StoresData: true, OneOwner: true},
		{Kind: "ConfigMap", Resource: "configmaps", Tracked: true, UsedByPods: true, Generated: true},
		{Kind: "Secret", Resource: "secrets", UsedByPods: true, Generated: true},
		{Kind: "PersistentVolumeClaim", Resource: "persistentvolumeclaims", Tracked: true, StoresData: true, UsedByPods: true},
		{Kind: "PersistentVolume", Resource: "persistentvolumes", ClusterScoped: true, Tracked: true, StoresData: true},
		{Kind: "ServiceAccount", Resource: "serviceaccounts", UsedByPods: true},
		{Kind: "Service", Resource: "services", Tracked: true},
		{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", Resource: "customresourcedefinitions", ClusterScoped: true, Tracked: true, StoresData: true},

		// Managers.
		{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization", Resource: "kustomizations", Tracked: true, Manager: true, Pause: Pause{Suspend: true}},
		{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease", Resource: "helmreleases", Tracked: true, Manager: true, Pause: Pause{Suspend: true}, FluxV1Lock: true},
		{Group: operator, Kind: "ResourceSet", Resource: "resourcesets", Tracked: true, Manager: true, Pause: Pause{Annotation: operator + "/reconcile"}},
		{Group: operator, Kind: "FluxInstance", Resource: "fluxinstances", Tracked: true, Manager: true, Pause: Pause{Annotation: operator + "/reconcile"}},
		{Group: watcher, Kind: "ArtifactGenerator", Resource: "artifactgenerators", Tracked: true, Manager: true, Pause: Pause{Annotation: watcher + "/reconcile"}},
		{Group: "argoproj.io", Kind: "Application", Resource: "applications", Manager: true},

		// Flux's sources and image automation.
		{Group: source, Kind: "GitRepository", Resource: "gitrepositories", Tracked: true, Pause: Pause{Suspend: true}},
		{Group: source, Kind: "OCIRepository", Resource: "ocirepositories", Tracked: true, Pause: Pause{Suspend: true}},
		{Group: source, Kind: "HelmRepository", Resource: "helmrepositories", Tracked: true, Pause: Pause{Suspend: true}},
		{Group: source, Kind: "HelmChart", Resource: "helmcharts", Tracked: true, Pause: Pause{Suspend: true}},
		{Group: source, Kind: "Bucket", Resource: "buckets", Tracked: true, Pause: Pause{Suspend: true}},
		{Group: source, Kind: "ExternalArtifact", Resource: "externalartifacts", Tracked: true, OneOwner: true},
		{Group: image, Kind: "ImageRepository", Resource: "imagerepositories", Tracked: true, Pause: Pause{Suspend: true}},
		{Group: image, Kind: "ImagePolicy", Resource: "imagepolicies", Tracked: true, Pause: Pause{Suspend: true}},
		{Group: image, Kind: "ImageUpdateAutomation", Resource: "imageupdateautomations", Tracked: true, Pause: Pause{Suspend: true}},

		// fluxguard's own.
		{Group: "fluxguard.io", Kind: "PoisonImage", Resource: "poisonimages", ClusterScoped: true},
		{Group: "fluxguard.io", Kind: "Freeze", Resource: "freezes", ClusterScoped: true},
	}
	for i := range rows {
		if !yield(rows[i]) {
			return
		}
	}
}
