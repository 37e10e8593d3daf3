package report

import "time"

// Consumer is an ExternalSecret or a PushSecret that reads a Secret.
type Consumer struct {
	// Kind is empty for an ExternalSecret.
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// ClusterExternalSecret names the object that made it, if one did.
	ClusterExternalSecret string `json:"clusterExternalSecret,omitempty"`
	// Keys names what it reads of this Secret. It is empty for every key.
	Keys  []string      `json:"keys,omitempty"`
	State ConsumerState `json:"state"`
	// Why explains any state but synced.
	Why      string    `json:"why,omitempty"`
	LastSync time.Time `json:"lastSync,omitzero"`
	// Reached is true when it reads a key that the pass changed, or would.
	Reached bool `json:"reached,omitempty"`
	// Refreshed is true when the pass asked External Secrets Operator to sync it.
	Refreshed bool `json:"refreshed,omitempty"`
	// Target is its copy. It is set only in a tree.
	Target *Target `json:"target,omitempty"`
}

// ConsumerState says whether a consumer holds the current values.
type ConsumerState string

// The states of a consumer.
const (
	ConsumerSynced     ConsumerState = "synced"     // has synced since its sources changed
	ConsumerStale      ConsumerState = "stale"      // has not, and nobody has asked it to
	ConsumerRefreshing ConsumerState = "refreshing" // was asked to sync, and has not yet
	ConsumerWaiting    ConsumerState = "waiting"    // lacks what another system issues
	ConsumerFailing    ConsumerState = "failing"    // cannot sync
	ConsumerFrozen     ConsumerState = "frozen"     // is stale, and set up never to sync again
	ConsumerHeld       ConsumerState = "held"       // is stale, must not be prompted now, and will sync by itself
)

// Target is a consumer's copy: the Secret that it writes, in its own namespace. It has
// External Secrets Operator's name for that, and is unrelated to a rotation's target.
type Target struct {
	// Kind is empty for a Secret.
	Kind      string      `json:"kind,omitempty"`
	Name      string      `json:"name"`
	State     TargetState `json:"state"`
	Workloads []Workload  `json:"workloads,omitempty"`
}

// TargetState says whether a consumer's Secret exists.
type TargetState string

// The states of a copy.
const (
	TargetPresent TargetState = "present"
	TargetMissing TargetState = "missing"
	TargetUnknown TargetState = "unknown" // it could not be read
)

// Workload is what makes the pods that use a Secret or a copy, or a pod that nothing made.
type Workload struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Ready and Desired count pods. A CronJob has neither.
	Ready   int    `json:"ready"`
	Desired int    `json:"desired"`
	Reload  Reload `json:"reload"`
	// KeepsOldPods says why a restart would not replace every pod, if it would not.
	KeepsOldPods string `json:"keepsOldPods,omitempty"`
}

// Reload says how a workload comes to use a new value.
type Reload string

// The ways in which a workload comes to use a new value.
const (
	ReloadByReloader   Reload = "reloader"   // its annotations ask Reloader for a restart
	ReloadAtNextRun    Reload = "next-run"   // each run starts new pods
	ReloadManual       Reload = "manual"     // Reloader will not restart it
	ReloadBySecretseed Reload = "secretseed" // its pods have secretseed.dev/on-change: restart
	ReloadNotNeeded    Reload = "not-needed" // its pods have secretseed.dev/on-change: ignore
	ReloadUnknown      Reload = "unknown"    // only its pods could be read
)

// Holder is something that may still have an old value, and so keeps it from being revoked.
type Holder struct {
	// Kind is Pod, Secret, ExternalSecret or PushSecret, or [KindList].
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Why is a sentence that says why it holds, and what would release it.
	Why string `json:"why"`
}

// KindList is the Kind of a [Holder] that is a list which could not be read. Its Name is the resource.
const KindList = "List"

// String gives "Pod shop/web-0" or "the list of pods in shop".
func (h Holder) String() string {
	switch {
	case h.Kind != KindList:
		return Object{Kind: h.Kind, Namespace: h.Namespace, Name: h.Name}.String()
	case h.Namespace == "":
		return "the list of " + h.Name
	}
	return "the list of " + h.Name + " in " + h.Namespace
}

// Restart is a workload that asks to be restarted, and has pods from before a change.
type Restart struct {
	Kind      string       `json:"kind"`
	Namespace string       `json:"namespace"`
	Name      string       `json:"name"`
	State     RestartState `json:"state"`
	// Why explains the states waiting, stalled and failed.
	Why string `json:"why,omitempty"`
	// Began is true when this pass began the restart.
	Began bool `json:"began,omitempty"`
}

// String gives "Deployment shop/web".
func (r Restart) String() string {
	return Object{Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}.String()
}

// RestartState says how far a restart has come.
type RestartState string

// The states of a restart.
const (
	RestartPlanned RestartState = "planned" // a pass that writes would begin it
	RestartWaiting RestartState = "waiting" // a copy that the pods read has not synced
	RestartRolling RestartState = "rolling" // it has begun, and old pods are left
	RestartDone    RestartState = "done"    // the pass waited until no old pod was left
	RestartStalled RestartState = "stalled" // old pods will stay until a person acts
	RestartFailed  RestartState = "failed"  // the workload could not be read or patched
)
