package kube

// writerMarks are the annotations of controllers that can write a Secret without owning it.
var writerMarks = []struct{ annotation, controller string }{
	{"cert-manager.io/certificate-name", "cert-manager"},
	{"reconcile.external-secrets.io/data-hash", "External Secrets Operator"},
	{"reflector.v1.k8s.emberstack.com/reflects", "Reflector"},
	{"replicator.v1.mittwald.de/replicated-at", "kubernetes-replicator"},
}

// Writer names the controller that writes the Secret, whether or not it owns it. It is empty if none is known to.
func (s *Secret) Writer() string {
	if controller := s.Controller(); controller != "" {
		return controller
	}
	for _, mark := range writerMarks {
		if _, marked := s.Annotations[mark.annotation]; marked {
			return mark.controller
		}
	}
	return ""
}
