package compare

// isDefault recognises what the API server fills into the built-in kinds. It
// only ever marks a difference as doubtful, so a wrong guess hides nothing from
// a dry-run. Without it, whoever created an object with `kubectl create` would
// seem to have set each default by hand.
func isDefault(name string, value any) bool {
	switch name {
	case "clusterIP", "clusterIPs", "ipFamilies", "nodePort", "serviceAccount", "volumeName", "status",
		"controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name":
		return true
	case "imagePullPolicy":
		return value == "IfNotPresent" || value == "Always"
	case "type":
		return value == "RollingUpdate" || value == "ClusterIP" || value == "Opaque" || value == ""
	case "maxSurge", "maxUnavailable":
		return value == "25%" || value == int64(0) || value == int64(1)
	}
	known, found := defaultValue(name)
	return found && known == value
}

func defaultValue(name string) (value any, found bool) {
	switch name {
	case "protocol":
		return "TCP", true
	case "apiVersion":
		return "v1", true
	case "kind":
		return "PersistentVolumeClaim", true
	case "apiGroup":
		return "rbac.authorization.k8s.io", true
	case "phase":
		return "Pending", true
	case "scheme":
		return "HTTP", true
	case "scope":
		return "*", true
	case "divisor":
		return "0", true
	case "dnsPolicy":
		return "ClusterFirst", true
	case "restartPolicy":
		return "Always", true
	case "schedulerName":
		return "default-scheduler", true
	case "terminationMessagePath":
		return "/dev/termination-log", true
	case "terminationMessagePolicy":
		return "File", true
	case "volumeMode":
		return "Filesystem", true
	case "sessionAffinity":
		return "None", true
	case "ipFamilyPolicy":
		return "SingleStack", true
	case "internalTrafficPolicy", "externalTrafficPolicy":
		return "Cluster", true
	case "podManagementPolicy":
		return "OrderedReady", true
	case "whenDeleted", "whenScaled":
		return "Retain", true
	case "concurrencyPolicy":
		return "Allow", true
	case "suspend":
		return false, true
	case "partition":
		return int64(0), true
	case "replicas", "timeoutSeconds", "successThreshold", "failedJobsHistoryLimit":
		return int64(1), true
	case "failureThreshold", "successfulJobsHistoryLimit":
		return int64(3), true
	case "periodSeconds", "revisionHistoryLimit":
		return int64(10), true
	case "terminationGracePeriodSeconds":
		return int64(30), true
	case "defaultMode":
		return int64(0o644), true
	case "expirationSeconds":
		return int64(3600), true
	case "progressDeadlineSeconds":
		return int64(600), true
	}
	return nil, false
}
