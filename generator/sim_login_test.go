package generator

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/specs"
)

// This simulation starts with an empty server, on which secretseed creates a database and its accounts.
// People prune, delete and restore, on both sides, and others want the same names.

func TestSimulationKeepsLoginsWorkingAndAltersNothingElse(t *testing.T) {
	forSeeds(t, 10, simulateLogins)
}

const (
	serverSpec = `
servers: [{name: main, KIND: {host: db, admin: {user: root, passwordFrom: root/password}}}]
secrets:
- {name: root, data: [{key: password}]}
`
	ownerSpec = `- {name: db, login: {server: main, database: shop}, rotation: {generation: %d, keep: 2}}
- {name: client, data: [{key: url, template: '{{ key "db/username" }}:{{ key "db/password" }}'}]}
`
	readerSpec = "- {name: reports, login: {server: main, database: shop, access: read}}\n"

	loginSteps = 400
	allowNew   = "apply --allow-new"
)

type logins struct {
	*overlaps
	kind specs.TargetKind
	// names are the Secrets that have a login.
	names []string
	// mishaps are the few kinds that this history has, so that none is drowned by the others.
	mishaps []func(*logins)
	backups []func(overwrite bool) command
	// rival is a second cluster with the same spec, or nil.
	rival *apiServer
	// knowsDatabase has the clusters that have noted the making of the database, and not lost all they had since.
	// hadDatabase has those that ever made one.
	knowsDatabase, hadDatabase map[*apiServer]bool
	// marks has the mark that the accounts of each of our logins were last made with.
	marks map[string]string
	// harmed is true once a person has done what no run can mend unasked.
	harmed bool
}

var loginMishaps = []func(*logins){
	(*logins).slip, (*logins).undeclare, (*logins).restore, (*logins).loseSecret, (*logins).loseNamespace, (*logins).stopServer,
	(*logins).dropAccount, (*logins).dropDatabase, (*logins).addStranger, (*logins).runRival,
}

func newLogins(w *world, kind specs.TargetKind, reader bool) *logins {
	l := &logins{
		overlaps: &overlaps{world: w, text: strings.Replace(serverSpec, "KIND", string(kind), 1) + ownerSpec, issued: map[credential]bool{}, excused: map[credential]bool{}},
		kind:     kind, names: []string{"db"}, marks: map[string]string{}, knowsDatabase: map[*apiServer]bool{}, hadDatabase: map[*apiServer]bool{},
	}
	if kind == specs.KindMySQL {
		l.literalUser = "db"
	}
	if reader {
		l.text, l.names = l.text+readerSpec, append(l.names, "reports")
	}
	w.addServer(l)
	w.store.onWrite = l.sawWrite
	return l
}

func simulateLogins(w *world, rng *rand.Rand) {
	l := newLogins(w, []specs.TargetKind{specs.KindPostgres, specs.KindMySQL}[rng.IntN(2)], rng.IntN(3) == 0)
	l.dice = dice{rng, rng.IntN(10)}
	for range 1 + l.IntN(3) {
		l.mishaps = append(l.mishaps, loginMishaps[l.IntN(len(loginMishaps))])
	}
	w.server.down = l.chance(30)
	l.logf("the server is %s (down: %t), and the logins are %v", l.kind, w.server.down, l.names)
	for i := range loginSteps {
		if l.chance(2) || i < 10 && l.chance(10) {
			l.meddle()
		}
		if l.downstream == nil && l.store.value("client", "url") != "" && l.published().password != "" {
			l.addApps("username", "password")
		}
		if w.server.down && l.chance(3) {
			l.logf("the server starts")
			w.server.down = false
		}
		l.step(l.startRun, l.meddle)
		l.checkHolders()
	}
	l.checkEnd()
}

func (l *logins) declared() bool { return l.edit == nil }

func (l *logins) copied() credential { return credentialIn(l.downstream.consumers[0].copied) }

// isLost is true if only the copy has the whole credential.
func (l *logins) isLost() bool {
	c := l.store.companion("db")
	return l.downstream != nil && l.published().password == "" && (c == nil || l.saved(c.Current.Values).password == "" || l.saved(c.Current.Values).user == "")
}

func withoutLogins(text string) string {
	before, _, _ := strings.Cut(text, "- {name: db")
	return before
}

func pruningLogins(spec *specs.Spec) command {
	return calling((*Generator).Prune, spec, PruneOptions{Yes: true, Force: true})
}

func (l *logins) repairing() command {
	return calling((*Generator).Verify, l.spec(), VerifyOptions{Repair: true})
}

func (l *logins) rotating() command {
	return calling((*Generator).Rotate, l.spec(), RotateOptions{Name: "db"})
}

func (l *logins) setting(password string) command {
	return calling((*Generator).Set, l.spec(), SetOptions{Name: "db", Key: "password", Value: []byte(password)})
}

func (l *logins) allowingNew() command {
	return calling((*Generator).Apply, l.spec(), ApplyOptions{AllowNew: l.names})
}

func (l *logins) startRun() {
	switch n := l.IntN(12); {
	case !l.declared() && n < 4:
		l.logf("the logins are declared again")
		l.edit = nil
	case !l.declared():
		l.start("prune", pruningLogins(l.spec()))
	case l.isLost() && n > 8:
		// To `set` a lost key is to say what it was.
		l.start("set", l.setting(l.copied().password))
	case l.isLost() && n > 1:
		l.start("apply or rotate", []command{applying(l.spec()), l.rotating()}[n%2])
	case n < 2:
		l.start("verify --repair", l.repairing())
	case n == 2 && l.server.database == nil && l.knowsDatabase[l.store]:
		l.start(allowNew, l.allowingNew())
	case n < 5:
		l.start("apply", applying(l.spec()))
	default:
		l.overlaps.startRun()
	}
}

func (l *logins) meddle() {
	if l.chance(10) {
		l.logf("a day passes")
		time.Sleep(25 * time.Hour)
		return
	}
	l.mishaps[l.IntN(len(l.mishaps))](l)
}

func (l *logins) undeclare() {
	l.logf("the logins leave the spec")
	l.edit = withoutLogins
}

func (l *logins) stopServer() {
	l.logf("the server stops")
	l.server.down = true
}

// restore takes a backup, or restores one while nothing else is under way.
func (l *logins) restore() {
	l.finish()
	switch {
	case l.backups != nil && l.chance(60):
		l.start("restore", l.backups[l.IntN(len(l.backups))](l.chance(30)))
	case l.declared() && l.do("apply", applying(l.spec())).succeeded():
		l.backups = append(l.backups, l.backupOf(l.spec()))
	}
}

// loseSecret leaves only the copies, or restores from them if that has happened already.
func (l *logins) loseSecret() {
	l.finish()
	if l.published().password == "" || l.downstream == nil {
		l.restoreFromCopies()
		return
	}
	for _, c := range l.downstream.consumers {
		l.downstream.sync(c)
	}
	l.logf("db and its companion are deleted")
	delete(l.store.secrets, "db")
	delete(l.store.secrets, state.CompanionName("db"))
	l.harmed = true
	time.Sleep(time.Minute)
}

// loseNamespace happens only to those who have a backup, however old.
func (l *logins) loseNamespace() {
	if l.backups == nil || l.chance(50) {
		l.restore()
		return
	}
	l.finish()
	l.logf("the namespace is deleted")
	l.edit = nil
	clear(l.store.secrets)
	l.knowsDatabase[l.store], l.harmed = false, true
	time.Sleep(time.Minute)
	l.do("restore", l.backups[l.IntN(len(l.backups))](false))
	l.restoreFromCopies()
}

// restoreFromCopies is for a password that the backup lacks, or that a rollback has brought back since.
func (l *logins) restoreFromCopies() {
	if !l.isLost() {
		return
	}
	l.do("restore from copies", calling((*Generator).RestoreFromConsumers, l.spec(), RestoreFromConsumersOptions{}))
	copied := state.Values{"password": state.TextValue(l.copied().password)}
	if c := l.store.companion("db"); l.published().password == "" && c != nil && c.Holding(copied) != nil {
		l.do("rollback", calling((*Generator).Rollback, l.spec(), RollbackOptions{Name: "db", To: c.Holding(copied).Number}))
	}
}

func (l *logins) accountNames() []string { return l.kind.AccountsOf("db", false) }

// dropAccount waits only for a rival, which could take the name between a run's survey and its change.
func (l *logins) dropAccount() {
	if l.rival != nil {
		l.finish()
	}
	name := l.accountNames()[l.IntN(len(l.accountNames()))]
	l.logf("the account %s is dropped", name)
	l.excuse(name)
	l.server.dropRole(name)
}

// dropDatabase leaves MySQL's grants, which go by its name.
func (l *logins) dropDatabase() {
	if l.rival != nil {
		l.finish()
	}
	l.logf("the database is dropped")
	l.server.database = nil
	for _, role := range l.server.roles {
		role.granted = role.granted && l.kind == specs.KindMySQL
	}
}

// addStranger takes a name that is free, or gives back those that it took. People take no lock, so no run is under way.
func (l *logins) addStranger() {
	l.finish()
	s, name := l.server, l.accountNames()[l.IntN(len(l.accountNames()))]
	switch n := l.IntN(4); {
	case n == 0:
		l.evict(nil)
	case n == 1 && s.database == nil:
		l.logf("a stranger creates the database")
		s.database = &simDatabase{}
	case n == 2 && s.roles[name] != nil:
		l.logf("the account %s is dropped", name)
		l.excuse(name)
		s.dropRole(name)
		fallthrough
	case s.roles[name] == nil:
		l.logf("a stranger creates the account %s", name)
		s.roles[name], s.passwords[name] = &simRole{}, []string{"the stranger's"}
	}
}

// evict drops all that a cluster has made, or with nil all that strangers have.
func (l *logins) evict(maker *apiServer) {
	for _, name := range l.server.roleNames() {
		if l.server.roles[name].maker == maker {
			l.logf("another's account %s is dropped", name)
			l.server.dropRole(name)
		}
	}
	if d := l.server.database; d != nil && d.maker == maker {
		l.dropDatabase()
	}
}

func (l *logins) runRival() {
	if l.rival == nil {
		l.finish()
		l.rival = newAPIServer()
		l.rival.onWrite = func(_, _ *corev1.Secret) { l.noteDatabase(l.rival) }
	}
	text := fmt.Sprintf(l.text, l.generation)
	switch spec := loadSpec(text); l.IntN(8) {
	case 0:
		l.startIn(l.rival, "the rival's rotate", calling((*Generator).Rotate, spec, RotateOptions{Name: "db", Force: true}))
	case 1:
		l.startIn(l.rival, "the rival's verify --repair", calling((*Generator).Verify, spec, VerifyOptions{Repair: true}))
	case 2:
		l.startIn(l.rival, "the rival's prune", pruningLogins(loadSpec(withoutLogins(text))))
	case 3:
		l.startIn(l.rival, "the rival's "+allowNew, calling((*Generator).Apply, spec, ApplyOptions{AllowNew: l.names}))
	default:
		l.startIn(l.rival, "the rival's apply", applying(spec))
	}
}

// excuse is for the passwords of an account that a person ends.
func (l *logins) excuse(name string) {
	for _, password := range l.server.passwords[name] {
		l.excused[credential{name, password}] = true
	}
}

// checkHolders ends the excuse of whatever has come to log in. While secretseed
// knows a password as refused, it replaces that with no overlap.
func (l *logins) checkHolders() {
	l.waiting()
	l.overlaps.checkHolders()
	if c := l.store.companion("db"); c != nil && c.Refusal == nil && c.Pending == nil {
		maps.DeleteFunc(l.excused, func(c credential, _ bool) bool { return l.accounts.accepts(c) })
	}
}

func (l *logins) sawCreateRole(user, mark string) {
	if l.acting.store == l.store {
		l.marks[user] = mark
	}
}

func (l *logins) sawAlterRole(name string) {
	if l.server.roles[name].maker != l.acting.store {
		l.failf("run %d alters the account %s, which its cluster did not make", l.acting.id, name)
	}
}

func (l *logins) sawLock(name string) {
	if !strings.HasSuffix(l.acting.verb, "prune") {
		l.failf("run %d locks %s, and is no prune", l.acting.id, name)
	}
	l.excuse(name)
}

func (l *logins) sawCreateDatabase() {
	if l.knowsDatabase[l.acting.store] && !strings.HasSuffix(l.acting.verb, allowNew) {
		l.failf("run %d makes the database again, unasked", l.acting.id)
	}
	l.hadDatabase[l.acting.store] = true
}

// sawGrant knows that a database in MySQL has no owner, so one that has taken the place of ours looks like ours from a backup.
func (l *logins) sawGrant() {
	if cluster := l.acting.store; l.server.database.maker != cluster && (l.kind != specs.KindMySQL || !l.hadDatabase[cluster]) {
		l.failf("run %d gives rights to a database that its cluster did not make", l.acting.id)
	}
}

func (l *logins) noteDatabase(cluster *apiServer) {
	if c := cluster.companion("db"); c != nil && c.Login.IsMade() {
		l.knowsDatabase[cluster] = true
	}
}

func (l *logins) sawWrite(old, next *corev1.Secret) {
	l.noteDatabase(l.store)
	for who, c := range l.holders {
		if hasValue(old, c.password) && !l.store.holds(c.password) && l.accounts.accepts(c) {
			l.failf("promise 2: the last copy of the password that %s has was dropped", who)
		}
	}
	switch {
	case next == nil && state.CompanionName("db") == old.Name:
		l.failf("promise 2: the companion was deleted")
	case next == nil:
	case next.Name == "db" && valueOf(next, "password") != valueOf(old, "password") && !l.store.inCompanion("db", valueOf(next, "password")):
		l.failf("promise 2: a password was published before it was saved")
	case next.Name == state.CompanionName("db") && valueOf(old, "current.password") == "" && valueOf(next, "current.password") != "":
		l.sawFirstPassword(l.saved(l.store.companion("db").Current.Values))
	}
	l.issued[l.published()] = true
}

// sawFirstPassword excuses it: a new one is published before its account is made, and a backup's may have been revoked since.
func (l *logins) sawFirstPassword(c credential) {
	if l.downstream != nil && !l.issued[c] && l.acting.verb != allowNew && l.acting.verb != "set" {
		l.failf("promise 10: a password was made up, although pods have one")
	}
	l.excused[c] = true
}

// checkEnd has people take only the ways out that the manual gives for what they did.
func (l *logins) checkEnd() {
	l.finish()
	l.server.down, l.edit = false, nil
	l.checkStrangersAreReported()
	l.evict(nil)
	if l.rival != nil {
		l.evict(l.rival)
	}
	l.mend()
	if l.downstream == nil {
		l.do("apply", applying(l.spec()))
		l.addApps("username", "password")
	}
	l.settleDown("db", l.checkHolders)
	for _, name := range l.names {
		if !l.accounts.accepts(l.publishedIn(name)) || l.server.database == nil || !l.server.roles[name].granted {
			l.failf("promise 4: %s does not log in, or lacks its database or its rights", name)
		}
	}
	l.checkOldAreRefused()
	l.checkQuiet()
	l.checkPrune()
}

func (l *logins) checkStrangersAreReported() {
	l.logf("a day passes")
	time.Sleep(25 * time.Hour)
	taken := slices.ContainsFunc(l.accountNames(), func(name string) bool { return l.server.roles[name] != nil && l.server.roles[name].maker != l.store })
	if r := l.do("apply", applying(l.spec())); taken && !complains(r.report, "db") {
		l.failf("another has the login's name, and the report is %+v", r.report)
	}
}

// mend brings back what is lost on both sides.
func (l *logins) mend() {
	time.Sleep(25 * time.Hour)
	l.restoreFromCopies()
	for _, name := range l.names {
		l.bringAccountBack(name)
	}
	if l.server.database == nil {
		l.do(allowNew, l.allowingNew())
	}
	if l.harmed {
		l.do("verify --repair", l.repairing())
	}
}

// bringAccountBack is for a login that can show nothing to be its own: its companion has not noted
// the mark, and its password does not log in. A person puts the account right, as the report asks.
func (l *logins) bringAccountBack(name string) {
	s, c, published := l.server, l.store.companion(name), l.publishedIn(name)
	mark := l.marks[name]
	if c == nil || mark == "" || published.password == "" || s.accepts(published) || c.Login.IsMade() && c.Login.Mark == mark {
		return
	}
	l.logf("a person gives %s the published password", published.user)
	s.roles[published.user] = &simRole{maker: l.store, mark: mark, granted: true}
	s.passwords[published.user], s.barred[published.user] = []string{published.password}, false
}

func (l *logins) publishedIn(name string) credential {
	return credentialFrom(func(key string) string { return l.store.value(name, key) })
}

func (l *logins) checkQuiet() {
	asked := len(l.server.requests)
	if r := l.must("apply", applying(l.spec())); !slices.Equal(r.requests, []string{"GET list"}) || len(l.server.requests) > asked {
		l.failf("promise 5: a run with nothing to do made the requests %v and %v", r.requests, l.server.requests[asked:])
	}
}

// checkPrune holds a prune to locking the accounts and dropping nothing, so that declaring the login again brings all back.
func (l *logins) checkPrune() {
	published, database, roles := l.published(), l.server.database, l.server.roleNames()
	l.undeclare()
	if l.must("prune", pruningLogins(l.spec())); l.accounts.accepts(published) {
		l.failf("a pruned login still logs in")
	}
	l.edit = nil
	l.must("apply", applying(l.spec()))
	if !l.accounts.accepts(l.published()) || l.server.database != database || !slices.Equal(l.server.roleNames(), roles) {
		l.failf("a login that was declared again is not as it was")
	}
}
