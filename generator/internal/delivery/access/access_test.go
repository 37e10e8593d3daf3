package access

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/secretseed/secretseed/generator/internal/delivery/eso/api"
	"github.com/secretseed/secretseed/generator/internal/kube"
	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
	"github.com/secretseed/secretseed/specs"
)

// dryKeeper is a dry run over Secrets that have one key each. An entry is a name, and any more fields.
// The owner has published the Secrets that are named in stored. With a "+", only the companion is left, and with a "-" a key is lost.
func dryKeeper(t *testing.T, stored string, entries ...string) *keeper {
	t.Helper()
	text := "secrets: ["
	for _, entry := range entries {
		if !strings.Contains(entry, "data:") {
			entry += ", data: [{key: k}]"
		}
		text += "{name: " + entry + "}, "
	}
	spec, err := specs.Load(specs.LoadOptions{Paths: []string{"-"}, Stdin: strings.NewReader(text + "]")})
	if err != nil {
		t.Fatal(err)
	}
	listed := func(name string) Listed {
		if has := setOf(stored); !has[name] && !has[name+"-"] {
			return Listed{Absent: true, HasCompanion: has[name+"+"]}
		}
		return Listed{Published: true, HasCompanion: true, Lost: setOf(stored)[name+"-"], Type: "Opaque"}
	}
	getSecret := func(_ context.Context, _, name string) (*kube.Secret, error) {
		return &kube.Secret{Name: name, Annotations: map[string]string{state.RecordAnnotation: `{"version": 3}`}}, nil
	}
	return &keeper{
		Options: Options{DryRun: true, Listed: listed}, spec: spec, result: &Result{}, getSecret: getSecret,
		eachPod: func(context.Context, string, func(*kube.Pod)) error { return nil }, now: time.Now,
		settings: &settings{Store: "store", Namespaces: []string{"shop"}}, foreign: map[string]bool{"theirs": true},
	}
}

func setOf(names string) map[string]bool {
	found := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		found[name] = true
	}
	return found
}

func listOf(names map[string]bool) string { return strings.Join(slices.Sorted(maps.Keys(names)), " ") }

func TestWhatTheSharedStoreServes(t *testing.T) {
	const renamed = "b, data: [{key: k, movedFrom: a/k}]"
	companion := state.CompanionName("a")
	for _, c := range []struct {
		name                     string
		spec                     []string
		stored, served, withheld string
		allowFind                bool
		want                     string
	}{
		{name: "a new Secret", spec: []string{"a"}, want: "serves [a] withholds []"},
		{name: "one that was not served", spec: []string{"a"}, stored: "a", want: "serves [a] withholds [] a:updated"},
		{name: "nothing to do", spec: []string{"a"}, stored: "a", served: "a", want: "serves [a] withholds []"},
		{name: "export: false", spec: []string{"a, export: false"}, stored: "a", served: "a", want: "serves [] withholds [] a:updated"},
		{name: "readers", spec: []string{"a, readers: [shop]"}, stored: "a", served: "a", want: "serves [] withholds [a] a:updated"},
		{name: "no readers", spec: []string{"a, readers: []"}, want: "serves [] withholds [a]"},
		{name: "the line is deleted", spec: []string{"a"}, stored: "a", withheld: "a", want: "serves [] withholds [a] a:blocked"},
		{name: "the line and the Secret are deleted", spec: []string{"a"}, withheld: "a", want: "serves [] withholds [a] a:blocked"},
		{name: "the line is lost in a rename", spec: []string{renamed}, stored: "a", withheld: "a", want: "serves [] withholds [a b] b:blocked"},
		{name: "a rename of long ago", spec: []string{renamed}, stored: "a b", served: "b", withheld: "a", want: "serves [b] withholds [a]"},
		{name: "export: false keeps the memory", spec: []string{"a, export: false"}, withheld: "a", want: "serves [] withholds [a]"},
		{name: "export: true opens it", spec: []string{"a, export: true"}, stored: "a", withheld: "a", want: "serves [a] withholds [] a:updated"},
		{name: "a part of the spec", stored: "a b", served: "a", withheld: "b", want: "serves [a] withholds [b]"},
		{name: "pruned Secrets", stored: "a+", served: "c", withheld: "a b", want: "serves [] withholds [a]"},
		{name: "a companion added by hand", stored: "a+", served: companion, want: "serves [] withholds []"},
		{name: "a withheld one added by hand", stored: "a", served: "a", withheld: "a", want: "serves [] withholds [a]"},
		{name: "another owner's", spec: []string{"theirs, export: true"}, served: "theirs", want: "serves [] withholds []"},
		{name: "find", spec: []string{"a"}, allowFind: true, want: "serves [a] withholds [] find"},
		{name: "find and export: false", spec: []string{"a", "b, export: false"}, allowFind: true, want: "serves [a] withholds [b] b:blocked"},
		{name: "find and readers", spec: []string{"b, readers: [shop]"}, allowFind: true, want: "serves [] withholds [b] b:blocked"},
		{name: "find and a part of the spec", spec: []string{"a"}, stored: "b", withheld: "b", allowFind: true, want: "serves [a] withholds [b] b:blocked"},
	} {
		after, notes := dryKeeper(t, c.stored, c.spec...).share(sharing{served: setOf(c.served), withheld: setOf(c.withheld)}, c.allowFind)
		got := fmt.Sprintf("serves [%s] withholds [%s]", listOf(after.served), listOf(after.withheld))
		if after.find {
			got += " find"
		}
		for _, n := range notes {
			got += fmt.Sprintf(" %s:%s", n.secret, n.action)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestNoRoleGetsARuleWithoutNames(t *testing.T) {
	n := &namespace{keeper: dryKeeper(t, ""), name: "shop"}
	for _, rule := range slices.Concat(n.role(nil, nil).Rules, sharing{}.rules()) {
		if len(rule.ResourceNames) == 0 {
			t.Errorf("%v grants every Secret", rule)
		}
	}
}

func TestAStoreDoesWithoutALedgerThatWouldNotFit(t *testing.T) {
	n, seen := &namespace{keeper: dryKeeper(t, ""), name: "shop"}, ledger{}
	for i := range 2000 {
		seen[fmt.Sprintf("%0200d", i)] = sighting{}
	}
	if len(n.store(seen).Metadata.Annotations) > 0 || len(n.role(seen.names(), seen).Metadata.Annotations) > 0 {
		t.Error("the API server would refuse it")
	}
}

// shopAfter keeps the namespace shop, whose objects are as the earlier entry would have left them.
func shopAfter(t *testing.T, earlier string, k *keeper) *namespace {
	t.Helper()
	return keepShop(t, k, keepShop(t, dryKeeper(t, "a", earlier), map[objectID]*object{}).found)
}

func keepShop(t *testing.T, k *keeper, found map[objectID]*object) *namespace {
	n := &namespace{keeper: k, name: "shop", stored: &kube.Namespace{}, found: found}
	for _, secret := range k.spec.Secrets {
		for _, reader := range secret.Readers {
			n.grants = append(n.grants, grant{reader, secret})
		}
	}
	n.dropRefusedGrants()
	n.keep(t.Context())
	return n
}

// finish follows a pass that has left every Secret in that state.
func finish(t *testing.T, n *namespace, state report.State) {
	var pass report.Pass
	for _, secret := range n.spec.Secrets {
		pass.Secrets = append(pass.Secrets, report.Secret{Name: secret.Name, State: state})
	}
	n.pass = &pass
	n.finish(t.Context())
}

// withPod gives the dry run a pod that reads the Secret db.
func withPod(t *testing.T, k *keeper, created time.Time) *keeper {
	t.Helper()
	var pod kube.Pod
	if err := yaml.Unmarshal([]byte("{metadata: {name: app}, spec: {containers: [{envFrom: [{secretRef: {name: db}}]}]}}"), &pod); err != nil {
		t.Fatal(err)
	}
	pod.Metadata.CreationTimestamp = created
	k.eachPod = func(_ context.Context, _ string, seen func(*kube.Pod)) error { seen(&pod); return nil }
	return k
}

func TestACopyGoesOverOnlyToASecretThatIsFitForUse(t *testing.T) {
	for state, want := range map[report.State]string{
		report.StateReady: "b", report.StateOverlapping: "b",
		report.StateBlocked: "a", report.StateFailed: "a", report.StateRefused: "a", report.StateUnverified: "a", report.StateWaiting: "a",
	} {
		n := shopAfter(t, "a, readers: [{namespace: shop, as: db}]", dryKeeper(t, "a b", "a, readers: [], rotation: {}", "b, readers: [{namespace: shop, as: db}]"))
		finish(t, n, state)
		if got := n.copierOf(n.grants[0]).copied(); got != want || !slices.Contains(n.granted(), "a") {
			t.Errorf("with b %s, the copy is made from %s, and shop may read %q", state, got, n.granted())
		}
	}
}

func TestACopyFollowsARenameThoughTheOldSecretWasDeleted(t *testing.T) {
	n := shopAfter(t, "a, readers: [{namespace: shop, as: db}]", dryKeeper(t, "a+ b", "b, readers: [{namespace: shop, as: db}]"))
	if finish(t, n, report.StateReady); n.copierOf(n.grants[0]).copied() != "b" {
		t.Errorf("the copy waits for a Secret that will not come back: %v", n.result.entries)
	}
}

func TestAccessLastsWhileAPodHasTheValuesOfACopyThatWentOver(t *testing.T) {
	spec := []string{"a, readers: [], rotation: {}", "b, readers: [{namespace: shop, as: db}]"}
	for age, want := range map[time.Duration]string{time.Hour: "a b", -time.Hour: "b"} {
		n := shopAfter(t, "a, readers: [{namespace: shop, as: db}]", dryKeeper(t, "a b", spec...))
		finish(t, n, report.StateReady)
		n = keepShop(t, withPod(t, dryKeeper(t, "a b", spec...), time.Now().Add(-age)), n.found)
		if got := strings.Join(n.granted(), " "); got != want {
			t.Errorf("with a pod that is %s old, shop may read %q, want %q", age, got, want)
		}
	}
}

func TestAccessLastsWhileAPodUsesTheReadersOwnCopy(t *testing.T) {
	for _, c := range []struct {
		store, copyName string
		prune, kept     bool
	}{{"store-shop", "db", false, true}, {"store-shop", "db", true, false}, {"store-shop", "unused", false, false}, {"vault", "db", false, false}} {
		n := keepShop(t, dryKeeper(t, "a", "a, readers: [shop]"), map[objectID]*object{})
		own := &externalSecret{Spec: externalSecretSpec{Store: reference{Name: c.store}, DataFrom: []source{{Extract: reference{Key: "a"}}}}}
		n.keeper, n.grants, n.children = withPod(t, dryKeeper(t, "a", "a, readers: []"), time.Now()), nil, map[string]*externalSecret{c.copyName: own}
		n.prune = c.prune
		if n.keep(t.Context()); slices.Contains(n.granted(), "a") != c.kept {
			t.Errorf("%+v: shop may read %q", c, n.granted())
		}
	}
}

func TestACopyIsRemovedOnlyWhileItsSecretHasTheValues(t *testing.T) {
	const other = "b, readers: [shop]"
	for _, c := range []struct {
		name, stored                string
		spec                        []string
		roleGone, prune, force, has bool
		granted                     string
	}{
		{name: "the Secret and its companion are gone", spec: []string{"a, readers: []"}, has: true},
		{name: "only its companion is left", stored: "a+", spec: []string{"a, readers: []"}, has: true},
		{name: "one of its keys is lost", stored: "a-", spec: []string{"a, readers: []"}, has: true},
		{name: "the copy gets another name meanwhile", spec: []string{"a, readers: [{namespace: shop, as: new}]"}, has: true, granted: "a"},
		{name: "an emptied namespace, and a part of the spec", spec: []string{other}, roleGone: true, has: true, granted: "b"},
		{name: "a deleted Role, and a part of the spec", stored: "a", spec: []string{other}, roleGone: true, has: true, granted: "b"},
		{name: "a deleted Role, and no line", stored: "a", spec: []string{"a", other}, roleGone: true, has: true, granted: "b"},
		{name: "the Secret has them all", stored: "a", spec: []string{"a, readers: []"}},
		{name: "prune, with the values in the companion", stored: "a+", spec: []string{"a, readers: []"}, prune: true},
		{name: "prune, with the values lost", prune: true, has: true},
		{name: "prune --force", prune: true, force: true},
	} {
		n := keepShop(t, dryKeeper(t, "a", "a, readers: [{namespace: shop, as: db}]"), map[objectID]*object{})
		role, copier := objectID{kindRole, n.accountName()}, objectID{api.KindClusterExternalSecret, n.copierName("db")}
		if c.roleGone {
			delete(n.found, role)
		}
		k := dryKeeper(t, c.stored, c.spec...)
		k.prune, k.Force = c.prune, c.force
		n = keepShop(t, k, n.found)
		// The next run finds a namespace's objects by its Role.
		if (n.found[copier] != nil) != c.has || (n.found[role] != nil) != c.has || strings.Join(n.granted(), " ") != c.granted {
			t.Errorf("%s: it has %v, and may read %q", c.name, slices.Collect(maps.Keys(n.found)), n.granted())
		}
	}
}

func TestACopyIsEditedOnlyWhileItsSecretHasTheValues(t *testing.T) {
	const copies = "a, readers: [{namespace: shop, as: db}]"
	for _, edited := range []string{"a, readers: [{namespace: shop, as: db, keys: [k]}]", "b, readers: [{namespace: shop, as: db}]"} {
		for stored, want := range map[string]string{"a": "gets the copy db", "": "stays as it is until a has", "a-": "stays as it is until a has"} {
			k := dryKeeper(t, stored, edited)
			n := shopAfter(t, copies, k)
			finish(t, n, report.StateReady)
			child := n.found[objectID{api.KindClusterExternalSecret, n.copierName("db")}].Spec.Child
			asItWas := len(child.DataFrom) == 1 && child.DataFrom[0].Extract.Key == "a"
			if said := fmt.Sprint(k.result.entries); !strings.Contains(said, want) || asItWas == (stored == "a") {
				t.Errorf("%s, with %q stored: it copies %+v, and the report has %s", edited, stored, child, said)
			}
		}
	}
}

func TestTheRotationForAFormerReaderWaitsForADeletedSecret(t *testing.T) {
	const gone, back = "a, readers: [], rotation: {}", "a, readers: [shop], rotation: {}"
	for _, c := range []struct {
		spec    string
		rotates bool
	}{{gone, true}, {back, false}} {
		n := shopAfter(t, back, dryKeeper(t, "a+", gone, "b, readers: [shop]"))
		if said := fmt.Sprint(n.result.entries["a"]); slices.Contains(n.granted(), "a") || strings.Contains(said, "rotation due") {
			t.Errorf("while the Secret is deleted, shop may read %q, and the report has %s", n.granted(), said)
		}
		n = keepShop(t, dryKeeper(t, "a", c.spec), n.found)
		if said := fmt.Sprint(n.result.entries["a"]); strings.Contains(said, "rotation due") != c.rotates {
			t.Errorf("%s: once the Secret is back, the report has %s", c.spec, said)
		}
	}
}

func TestWhatAReaderKeeps(t *testing.T) {
	const reads, copies = "a, readers: [shop]", "a, readers: [{namespace: shop, as: db}]"
	const typed = "b, type: example.com/login, readers: [{namespace: shop, as: db}]"
	for _, c := range []struct {
		name, earlier string
		spec          []string
		prune         bool
		granted       string
		objects       int
		says          string
	}{
		{name: "access", earlier: "a", spec: []string{reads}, granted: "a", objects: 4, says: "gains access"},
		{name: "a copy", earlier: reads, spec: []string{copies}, granted: "a", objects: 5, says: "gets the copy db"},
		{name: "nothing to do", earlier: copies, spec: []string{copies}, granted: "a", objects: 5},
		{name: "a deleted Secret's type", earlier: typed, spec: []string{"b, readers: [{namespace: shop, as: db}]"}, granted: "b", objects: 5},
		{name: "another type", earlier: copies, spec: []string{copies + ", type: example.com/login"}, granted: "a", objects: 5, says: "cannot change"},
		{name: "the last grant goes", earlier: reads, spec: []string{"a, readers: []"}, says: "stay valid"},
		{name: "with a rotation", earlier: reads, spec: []string{"a, readers: [], rotation: {}"}, objects: 4, says: "makes a rotation due"},
		{name: "one grant for another", earlier: reads, spec: []string{"a, readers: []", "b, readers: [shop]"}, granted: "b", objects: 4, says: "loses access"},
		{name: "the line is deleted", earlier: copies, spec: []string{"a"}, granted: "a", objects: 5, says: `"readers: []"`},
		{name: "the Secret leaves the spec", earlier: copies, granted: "a", objects: 5, says: "until the Secret is pruned"},
		{name: "and is pruned", earlier: copies, prune: true, says: "loses the copy db"},
		{name: "prune grants nothing", earlier: "a", spec: []string{copies}, prune: true},
		{name: "another owner's", earlier: "a", spec: []string{"theirs, readers: [shop]"}},
	} {
		k := dryKeeper(t, "a", c.spec...)
		k.prune = c.prune
		n := shopAfter(t, c.earlier, k)
		said := fmt.Sprint(k.result.entries)
		if got := strings.Join(n.granted(), " "); got != c.granted || len(n.found) != c.objects {
			t.Errorf("%s: it has %d objects and may read %q, want %d and %q", c.name, len(n.found), got, c.objects, c.granted)
		}
		if !strings.Contains(said, c.says) || c.says == "" && len(k.result.entries) > 0 {
			t.Errorf("%s: the report has %s, want %q", c.name, said, c.says)
		}
	}
}

func TestTheCopyOfANewSecretIsAskedForOnlyAfterThePass(t *testing.T) {
	k := dryKeeper(t, "a", "a, readers: [{namespace: shop, as: old}]", "b, readers: [{namespace: shop, as: new}]")
	k.Postpone = true
	n := shopAfter(t, "a", k)
	has := func(as string) bool { return n.found[objectID{api.KindClusterExternalSecret, n.copierName(as)}] != nil }
	if !has("old") || has("new") {
		t.Errorf("before the pass it has %v", slices.Collect(maps.Keys(n.found)))
	}
	if finish(t, n, report.StateWaiting); !has("new") {
		t.Error("the copy is never made")
	}
}

func TestWhatStandsInTheWayOfACopy(t *testing.T) {
	const ours = `{metadata: {name: secretseed.db, ownerReferences: [{kind: ClusterExternalSecret, name: store.shop.db, controller: true}]}, spec: {target: {name: db}}`
	failing := func(message string) string {
		return ours + `, status: {conditions: [{type: Ready, status: "False", message: ` + message + `}]}}`
	}
	for _, c := range []struct {
		children []string
		action   report.Action
		says     string
	}{
		{},
		{children: []string{ours + `, status: {conditions: [{type: Ready, status: "True"}]}}`}},
		{children: []string{failing("could not get secret data from provider")}},
		{children: []string{"{metadata: {name: db}, spec: {target: {name: elsewhere}}}"}},
		{[]string{ours + "}"}, report.Waiting, "kubectl label secret db"},
		{[]string{failing("could not update secret")}, report.Blocked, "kubectl delete secret db"},
		{[]string{"{metadata: {name: db}}"}, report.Waiting, "the ExternalSecret db writes"},
		{[]string{failing("target is owned by another"), "{metadata: {name: old}, spec: {target: {name: db}}}"}, report.Waiting, "the ExternalSecret old writes"},
		{[]string{"{metadata: {name: secretseed.db}, spec: {target: {name: db}}}"}, report.Waiting, "the ExternalSecret secretseed.db writes"},
	} {
		n := &namespace{keeper: dryKeeper(t, ""), name: "shop", children: map[string]*externalSecret{}}
		for _, text := range c.children {
			var e externalSecret
			if err := yaml.Unmarshal([]byte(text), &e); err != nil {
				t.Fatal(err)
			}
			n.children[e.Metadata.Name] = &e
		}
		if action, why := n.obstacle("db"); action != c.action || !strings.Contains(why, c.says) {
			t.Errorf("%v: got %s %q, want %s %q", c.children, action, why, c.action, c.says)
		}
	}
}

func TestWhichNamespacesAreWithinTheBound(t *testing.T) {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"team": "a"}}
	labelled := func(team string) *kube.Namespace {
		return &kube.Namespace{Metadata: kube.Meta{Labels: map[string]string{"team": team}}}
	}
	for _, c := range []struct {
		name     string
		selector *metav1.LabelSelector
		stored   *kube.Namespace
		want     bool
	}{
		{"listed", nil, nil, true},
		{"listed", selector, labelled("b"), true},
		{"other", nil, nil, false},
		{"other", nil, labelled("a"), false},
		{"other", selector, labelled("a"), true},
		{"other", selector, labelled("b"), false},
		{"other", selector, nil, true},
	} {
		s := &settings{Namespaces: []string{"listed"}, Selector: c.selector}
		if got := s.admits(c.name, c.stored); got != c.want {
			t.Errorf("%s %v under %v: got %t", c.name, c.stored, c.selector, got)
		}
	}
}

func TestACopyKeepsItsTypeOnlyWithTheKeysOfThatType(t *testing.T) {
	const tls = "kubernetes.io/tls"
	for _, c := range []struct {
		of   string
		keys []string
		want string
	}{
		{"", nil, "Opaque"},
		{tls, nil, tls},
		{tls, []string{"tls.key", "tls.crt"}, tls},
		{tls, []string{"tls.crt"}, "Opaque"},
		{"example.com/login", []string{"k"}, "example.com/login"},
	} {
		if got := copyType(c.of, specs.Reader{Keys: c.keys}); got != c.want {
			t.Errorf("%q with %v: got %s, want %s", c.of, c.keys, got, c.want)
		}
	}
}

func TestEachCopyHasAnExternalSecretThatThePolicyRecognises(t *testing.T) {
	seen := map[string]bool{}
	long := strings.Repeat("a", 252)
	for _, as := range []string{"db", long[:16], long[:17], long + "a", long + "b", "abcdef." + long[:20], "a------" + long[:20]} {
		name := childName(as)
		manager := "externalsecrets.external-secrets.io/" + name
		if seen[name] || len(manager) > 63 || !strings.HasPrefix(name, "secretseed.") || validation.IsDNS1123Subdomain(name) != nil {
			t.Errorf("the copy %s gets the ExternalSecret %s", as, name)
		}
		seen[name] = true
	}
}

func TestTheCopyOfALostSecretGoesOverOnceItsHeirsHaveTheValues(t *testing.T) {
	const heir, second = "b, data: [{key: k, movedFrom: a/k}], readers: [{namespace: shop, as: db}]", "c, data: [{key: l, movedFrom: a/l}]"
	for _, c := range []struct {
		stored, want string
		spec         []string
	}{
		{"b", "b", []string{heir}},
		{"a-", "b", []string{heir}},
		{"b c", "b", []string{heir, second}},
		{"b c-", "a", []string{heir, second}},
		{"b", "a", []string{heir, "a, readers: []"}},
		{"b", "a", []string{"b, readers: [{namespace: shop, as: db}]"}},
	} {
		n := shopAfter(t, "a, readers: [{namespace: shop, as: db}]", dryKeeper(t, c.stored, c.spec...))
		n.pass = &report.Pass{Secrets: []report.Secret{{Name: "b", State: report.StateReady}}}
		n.finish(t.Context())
		if got := n.copierOf(n.grants[0]).copied(); got != c.want {
			t.Errorf("%+v: the copy is made from %s", c, got)
		}
	}
}

func TestACopyLosesNoKeyThatAPodUses(t *testing.T) {
	const secret = "a, data: [{key: k}, {key: l}], readers: [{namespace: shop, as: db%s}]"
	const all, one, both = "", ", keys: [k]", ", keys: [k, l]"
	for _, c := range []struct {
		before, after, podReads string
		edited                  bool
	}{{all, one, "", false}, {all, one, "l", false}, {both, one, "", false}, {all, one, "k", true}, {all, both, "", true}, {one, all, "", true}} {
		k := withPod(t, dryKeeper(t, "a", fmt.Sprintf(secret, c.after)), time.Now())
		if c.podReads != "" {
			var pod kube.Pod
			if err := yaml.Unmarshal([]byte("spec: {containers: [{env: [{valueFrom: {secretKeyRef: {name: db, key: "+c.podReads+"}}}]}]}"), &pod); err != nil {
				t.Fatal(err)
			}
			k.eachPod = func(_ context.Context, _ string, seen func(*kube.Pod)) error { seen(&pod); return nil }
		}
		shopAfter(t, fmt.Sprintf(secret, c.before), k)
		if said := fmt.Sprint(k.result.entries); strings.Contains(said, "gets the copy") != c.edited {
			t.Errorf("%+v: the report has %s", c, said)
		}
	}
}
