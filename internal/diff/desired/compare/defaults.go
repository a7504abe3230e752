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
	case "protocol":
		return value == "TCP"
	case "apiVersion":
		return value == "v1"
	case "kind":
		return value == "PersistentVolumeClaim"
	case "apiGroup":
		return value == "rbac.authorization.k8s.io"
	case "phase":
		return value == "Pending"
	case "scheme":
		return value == "HTTP"
	case "scope":
		return value == "*"
	case "divisor":
		return value == "0"
	case "dnsPolicy":
		return value == "ClusterFirst"
	case "restartPolicy":
		return value == "Always"
	case "schedulerName":
		return value == "default-scheduler"
	case "terminationMessagePath":
		return value == "/dev/termination-log"
	case "terminationMessagePolicy":
		return value == "File"
	case "volumeMode":
		return value == "Filesystem"
	case "sessionAffinity":
		return value == "None"
	case "ipFamilyPolicy":
		return value == "SingleStack"
	case "internalTrafficPolicy", "externalTrafficPolicy":
		return value == "Cluster"
	case "podManagementPolicy":
		return value == "OrderedReady"
	case "whenDeleted", "whenScaled":
		return value == "Retain"
	case "concurrencyPolicy":
		return value == "Allow"
	case "suspend":
		return value == false
	case "partition":
		return value == int64(0)
	case "replicas", "timeoutSeconds", "successThreshold", "failedJobsHistoryLimit":
		return value == int64(1)
	case "failureThreshold", "successfulJobsHistoryLimit":
		return value == int64(3)
	case "periodSeconds", "revisionHistoryLimit":
		return value == int64(10)
	case "terminationGracePeriodSeconds":
		return value == int64(30)
	case "defaultMode":
		return value == int64(0o644)
	case "expirationSeconds":
		return value == int64(3600)
	case "progressDeadlineSeconds":
		return value == int64(600)
	}
	return false
}
