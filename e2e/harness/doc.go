// Package harness runs the real secretseed binary against a real kube-apiserver
// and etcd on loopback. It imports nothing of the product.
//
// A test package shares one control plane, which starts on first use:
//
//	func TestMain(m *testing.M) { harness.Main(m) }
//
//	func TestASecondRunWritesNothing(t *testing.T) {
//		t.Parallel()
//		f := harness.NewSite(t) // its own namespace, and a user with a Role there
//		f.Apply(`[{name: app, data: [{key: password}]}]`)
//		f.ExpectNoWrites(func() { f.Do("apply") })
//	}
//
// A [Site] is a [Fixture] with a spec. [Fixture.Deploy] adds a workload with pods.
// [Fixture.Private] has all output searched for a value.
// [Fixture.Command] sets standard input, the environment or the user, and starts
// runs in the background. [Fixture.Proxy] injects faults. [NewCluster] gives a
// test a control plane of its own, to restart or to restore into. [Tool] finds or
// installs outside programs. Programs that are not tests use [Start], [Binary],
// [Cluster.NewUser] and [StartProcess].
//
// The environment can change four things:
//
//	KUBEBUILDER_ASSETS     a folder in which to look for programs first
//	SECRETSEED_KUBERNETES  the API server's version: 1.34 (the default) or 1.29
//	SECRETSEED_BINARY      a secretseed binary to test instead of building one
//	SECRETSEED_SOAK        1 for the long form of the tests: see [Amount]
package harness
