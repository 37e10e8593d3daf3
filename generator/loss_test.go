package generator

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/report"
)

const leaked = "Zx81kq0PLmn4Rt7vBc2Ws9Ya"

// lose deletes Secrets with their companions.
func (w *world) lose(names ...string) {
	for _, name := range names {
		delete(w.store.secrets, name)
		delete(w.store.secrets, state.CompanionName(name))
	}
}

// isBlocked checks that a pass says why, and does not publish the Secret.
func (w *world) isBlocked(spec, name, why string) {
	w.t.Helper()
	if w.do("apply", applying(loadSpec(spec))).says(report.Blocked, why); w.store.secrets[name] != nil {
		w.failf("%s is published", name)
	}
}

func (w *world) allowNew(spec string, names ...string) *simRun {
	return w.do("apply", calling((*Generator).Apply, loadSpec(spec), ApplyOptions{AllowNew: names}))
}

func TestADeletedSecretComesBackAsItWas(t *testing.T) {
	for _, declared := range []string{"{key: password}", "{key: password, type: external}"} {
		inWorld(t, func(w *world) {
			spec := "[{name: a, data: [" + declared + "]}]"
			w.store.put(&corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{"team": "shop"}, Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: leaked}},
				Type:       corev1.SecretTypeBasicAuth, Immutable: new(true), Data: map[string][]byte{"password": []byte(leaked), "username": []byte("theirs")},
			})
			w.must("adopt", calling((*Generator).Apply, loadSpec(spec), ApplyOptions{AdoptOnly: true}))
			was := w.store.secrets["a"]
			delete(w.store.secrets, "a")
			w.apply(spec).says(report.Restored, "its companion had the same value")
			is := w.store.secrets["a"]
			if fmt.Sprint(is.Data, is.Labels, is.Annotations, is.Type, *is.Immutable) != fmt.Sprint(was.Data, was.Labels, was.Annotations, was.Type, true) {
				w.failf("it came back as %v", is)
			}
			if strings.Contains(fmt.Sprint(was.Annotations), leaked) {
				w.failf("kubectl's copy of the manifest is still there")
			}
		})
	}
}

func TestAnUndeclaredKeyThatSomeoneRemovesStaysRemovedAndIsKept(t *testing.T) {
	const spec = `[{name: a, data: [{key: p}]}]`
	inWorld(t, func(w *world) {
		w.write("a", "extra", leaked)
		w.apply(spec)
		w.store.edit("a", func(s *corev1.Secret) { delete(s.Data, "extra") })
		w.apply(spec)
		delete(w.store.secrets, "a")
		w.apply(spec)
		if w.expect("a", "extra", ""); !w.store.inCompanion("a", leaked) {
			w.failf("its value is gone")
		}
	})
}

func TestAnImmutableSecretBlocksOnlyAChange(t *testing.T) {
	const spec = `[{name: a, data: [{key: p}]}]`
	inWorld(t, func(w *world) {
		w.write("a", "p", leaked)
		w.store.edit("a", func(s *corev1.Secret) { s.Immutable = new(true) })
		w.apply(spec)
		w.blocks(calling((*Generator).Rotate, loadSpec(spec), RotateOptions{Name: "a"}), "immutable")
	})
}

func TestAControllersSecretIsSavedAndNeverWritten(t *testing.T) {
	const spec = `[{name: a, data: [{key: token, type: external}]}]`
	inWorld(t, func(w *world) {
		for _, token := range []string{leaked, "second", leaked} {
			w.write("a", "token", token)
			w.store.edit("a", func(s *corev1.Secret) { s.Annotations["cert-manager.io/certificate-name"] = "a" })
			written := w.store.secrets["a"]
			if w.apply(spec); w.store.secrets["a"] != written || w.store.companion("a").Current.Values["token"].Reveal() != token {
				w.failf("the Secret was written, or its companion does not follow it")
			}
		}
		delete(w.store.secrets, "a")
		w.apply(spec).says(report.Waiting, "cert-manager is left to write it again")
		w.must("rollback", rollingBack(spec, "a", w.store.companion("a").Current.Number))
		w.expect("a", "token", leaked)
	})
}

func TestEachKindOfTraceBlocksANewValueForGood(t *testing.T) {
	const spec = `[{name: a, data: [{key: p%s}]}, {name: b, data: [{key: url, %s}]}]`
	for name, c := range map[string]struct {
		key, url, why string
		leave         func(*world)
	}{
		"a copy":                {"", "value: x", "shop/app has a copy", func(w *world) { w.addConsumer("app", "a", "p") }},
		"a pod":                 {"", "value: x", "started with it", func(w *world) { w.startedWith = []string{"a"} }},
		"a derived Secret":      {"", `template: '{{ key "a/p" }}'`, "b/url was derived from it", func(*world) {}},
		"a copy of a lost URL":  {"", `template: '{{ key "a/p" }}'`, "shop/app has a copy", func(w *world) { w.addConsumer("app", "b", "url"); w.lose("b") }},
		"an external key's pod": {", type: external}, {key: q", "value: x", "started with it", func(w *world) { w.startedWith = []string{"a"} }},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				spec := fmt.Sprintf(spec, c.key, c.url)
				w.apply(spec)
				c.leave(w)
				w.lose("a")
				w.isBlocked(spec, "a", c.why)
				w.downstream, w.startedWith = nil, nil
				w.lose("b")
				w.isBlocked(spec, "a", "is lost")
				w.allowNew(spec, "a").says(report.Created, "missing")
				w.apply(spec)
			})
		})
	}
}

func TestANewInputOfAnExistingKeyIsNoTrace(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(`[{name: b, data: [{key: p}, {key: url, template: "{{ .p }}"}]}]`)
		w.startedWith = []string{"b"}
		w.apply(`[{name: a, data: [{key: p}]}, {name: b, data: [{key: p}, {key: q}, {key: url, template: '{{ .q }}{{ key "a/p" }}'}]}]`)
	})
}

func TestARenameWithoutMovedFromIsBlocked(t *testing.T) {
	const spec = `[{name: %s, data: [{key: enc, irreplaceable: true%s}]}]`
	inWorld(t, func(w *world) {
		w.apply(fmt.Sprintf(spec, "old", ""))
		w.isBlocked(fmt.Sprintf(spec, "new", ""), "new", "add `movedFrom: old/enc`")
		w.apply(fmt.Sprintf(spec, "new", ", movedFrom: old/enc"))
		w.expect("new", "enc", w.store.value("old", "enc"))
	})
}

func TestBringingBackItsNeighboursDoesNotFreeALostKey(t *testing.T) {
	const spec = `[{name: app, data: [{key: p}, {key: q}]}, {name: restic, data: [{key: p}]}]`
	for name, mend := range map[string]func(*world, command){
		"from the copies": func(w *world, _ command) {
			w.do("restore", calling((*Generator).RestoreFromConsumers, loadSpec(spec), RestoreFromConsumersOptions{}))
		},
		"from an older backup": func(w *world, restore command) { w.must("restore", restore) },
		"by hand":              func(w *world, _ command) { w.set(spec, "app", "p", leaked) },
		"with kubectl": func(w *world, _ command) {
			w.write("app", "p", leaked)
			w.store.edit("app", func(s *corev1.Secret) {
				s.Labels, s.Annotations[state.RecordAnnotation] = map[string]string{state.OwnerLabel: "default"}, `{"version":3,"seq":1}`
			})
		},
		"anew": func(w *world, _ command) { w.allowNew(spec, "app") },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				const older = `[{name: app, data: [{key: p}]}]`
				w.apply(older)
				restoring := w.backup(older)
				w.apply(spec)
				w.addConsumer("app", "app", "p")
				clear(w.store.secrets)
				mend(w, restoring(false))
				w.downstream = nil
				if w.isBlocked(spec, "restic", "is lost"); name != "anew" {
					w.expect("app", "q", "")
				}
			})
		})
	}
}

func TestARetiredValueStaysRetired(t *testing.T) {
	const spec = `[{name: db, rotation: {keep: 1, ` + pgTarget + `}, data: [{key: password}]}]`
	for name, before := range map[string]func(*world){
		"at once":                   func(*world) {},
		"with our marks gone":       func(w *world) { w.store.edit("db", func(s *corev1.Secret) { s.Labels, s.Annotations = nil, nil }) },
		"after a lost companion":    func(w *world) { delete(w.store.secrets, state.CompanionName("db")); w.apply(spec) },
		"after it has been trimmed": func(w *world) { w.rotate(spec, "db"); w.rotate(spec, "db") },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.write("db", "password", leaked)
				w.service.password = leaked
				w.apply(spec)
				w.rotate(spec, "db")
				before(w)
				current := w.service.password
				w.write("db", "password", leaked)
				w.apply(spec).says(report.Restored, "had a value that was retired")
				w.blocks(setting(spec, "db", "password", leaked), "it was retired")
				if w.expect("db", "password", current); w.service.password != current {
					w.failf("the service was given another password")
				}
			})
		})
	}
}

func TestARetiredValueIsNotAdoptedInPlaceOfALostOne(t *testing.T) {
	const spec = `[{name: a, data: [{key: p}]}]`
	inWorld(t, func(w *world) {
		w.write("a", "p", leaked)
		w.apply(spec)
		older := w.backup(spec)
		w.rotate(spec, "a")
		newer, current := w.backup(spec), w.store.value("a", "p")
		delete(w.store.secrets, state.CompanionName("a"))
		w.write("a", "p", leaked)
		w.do("apply", applying(loadSpec(spec))).says(report.Blocked, "only a value that was retired")
		w.do("restore", older(true)).says(report.Blocked, "only `rollback` goes back")
		w.must("restore", newer(false))
		w.apply(spec)
		w.expect("a", "p", current)
	})
}

func TestABackupAndTheCopiesGiveBothHistoryAndNewestValuesInEitherOrder(t *testing.T) {
	const spec = `[{name: a, data: [{key: enc, irreplaceable: true}, {key: uncopied}, {key: url, template: "x:{{ .enc }}"}]}]`
	for _, c := range []struct{ backupFirst, copyIsNewer bool }{{true, true}, {false, true}, {true, false}, {false, false}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.apply(spec)
				consumer, first := w.addConsumer("app", "a", "enc"), w.store.value("a", "enc")
				time.Sleep(time.Minute)
				w.rotate(spec, "a", "enc")
				steps := []command{w.backup(spec)(false), calling((*Generator).RestoreFromConsumers, loadSpec(spec), RestoreFromConsumersOptions{})}
				if time.Sleep(time.Minute); c.copyIsNewer {
					w.rotate(spec, "a", "enc")
					w.downstream.sync(consumer)
				}
				want := maps.Clone(w.store.secrets["a"].Data)
				if clear(w.store.secrets); !c.backupFirst {
					steps[0], steps[1] = steps[1], steps[0]
				}
				if w.do("restore", steps[0]); c.copyIsNewer && w.store.secrets["a"] != nil {
					w.failf("the Secret is published after the first step")
				}
				w.must("restore", steps[1])
				if w.apply(spec); fmt.Sprint(w.store.secrets["a"].Data) != fmt.Sprint(want) || !w.store.inCompanion("a", first) {
					w.failf("the newest values or the history are not back")
				}
			})
		})
	}
}

func TestARestoreSparesAPasswordThatOnlyACopiedURLStillHas(t *testing.T) {
	const spec = `[{name: db, data: [{key: p}]}, {name: client, data: [{key: url, template: 'x:{{ key "db/p" }}'}]}]`
	inWorld(t, func(w *world) {
		w.apply(spec)
		restoring := w.backup(spec)
		w.rotate(spec, "db")
		w.addConsumer("app", "client", "url")
		clear(w.store.secrets)
		w.do("restore", restoring(true)).says(report.Blocked, "has a newer value in shop/app")
		w.isBlocked(spec, "client", "is lost")
	})
}

func TestAPasswordComesBackOnlyWithItsOwnAccount(t *testing.T) {
	for name, keys := range map[string][]string{"both": {"user", "password"}, "the password alone": {"password"}} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				o := newOverlaps(w, twoAccountsSpec)
				o.generation++
				o.settleDown("db", o.checkLogins)
				want := o.published()
				w.downstream.consumers, w.downstream.apps, w.downstream.pods = nil, nil, nil
				w.addConsumer("app", "db", keys...)
				w.lose("db")
				r := w.do("restore", calling((*Generator).RestoreFromConsumers, o.spec(), RestoreFromConsumersOptions{}))
				if len(keys) == 1 {
					r.says(report.Blocked, "either account may be in use")
					w.must("set", calling((*Generator).Set, o.spec(), SetOptions{Name: "db", Key: "user", Value: []byte(want.user)}))
				}
				if o.published() != want || want.user != "b" {
					w.failf("the account is %q, want %q", o.published().user, want.user)
				}
			})
		})
	}
}

func TestARestoredPasswordThatIsRefusedFailsAtOnce(t *testing.T) {
	const spec = `[{name: db, rotation: {` + pgTarget + `}, data: [{key: password}]}]`
	inWorld(t, func(w *world) {
		w.seedService(spec)
		restoring := w.backup(spec)
		w.rotate(spec, "db")
		clear(w.store.secrets)
		w.must("restore", restoring(false))
		w.do("apply", applying(loadSpec(spec))).says(report.Refused, "has not logged in")
	})
}

func TestAnAdminsPasswordIsSparedByASpecThatLacksItsTarget(t *testing.T) {
	const admin = `{name: root, data: [{key: password}]}`
	inWorld(t, func(w *world) {
		w.apply(fmt.Sprintf(twoAccountsSpec, 0))
		password := w.store.value("root", "password")
		w.must("rotate", calling((*Generator).Rotate, loadSpec("["+admin+"]"), RotateOptions{All: true})).says(report.Kept, "admin's password for db")
		w.expect("root", "password", password)
	})
}

func TestACAGetsTheVerySameCertificateBack(t *testing.T) {
	const template = `[{name: %s, rotation: {overlap: none}, data: [{key: k, type: privateKey, algorithm: ed25519%s}, {key: %s, type: certificate, from: k, isCA: true, commonName: mesh}]}]`
	spec := fmt.Sprintf(template, "ca", "", "crt")
	for name, happen := range map[string]func(*world) (secret, key string){
		"a deletion": func(w *world) (string, string) {
			delete(w.store.secrets, "ca")
			w.apply(spec)
			return "ca", "crt"
		},
		"a rollback": func(w *world) (string, string) {
			w.rotate(spec, "ca")
			w.rotate(spec, "ca")
			w.must("rollback", rollingBack(spec, "ca", 1))
			return "ca", "crt"
		},
		"a rename of the Secret": func(w *world) (string, string) {
			w.apply(fmt.Sprintf(template, "new", ", movedFrom: ca/k", "crt"))
			return "new", "crt"
		},
		"a rename of the key": func(w *world) (string, string) {
			w.apply(fmt.Sprintf(template, "ca", "", "root"))
			return "ca", "root"
		},
		"a restore from its copy": func(w *world) (string, string) {
			w.addConsumer("app", "ca", "k", "crt")
			w.lose("ca")
			w.must("restore", calling((*Generator).RestoreFromConsumers, loadSpec(spec), RestoreFromConsumersOptions{}))
			return "ca", "crt"
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.apply(spec)
				first := w.store.value("ca", "crt")
				time.Sleep(9 * 365 * 24 * time.Hour)
				w.apply(spec).says(report.Updated, "was issued anew")
				renewed := w.store.value("ca", "crt")
				w.write("ca", "crt", first)
				w.apply(spec)
				secret, key := happen(w)
				w.expect(secret, key, renewed)
			})
		})
	}
}

func TestACompanionThatWouldBeTooLargeBlocksOnlyItsSecret(t *testing.T) {
	const spec = `[{name: a, data: [{key: blob, type: external}]}, {name: b, data: [{key: p}]}]`
	inWorld(t, func(w *world) {
		full := strings.Repeat("a", state.MaxSize)
		w.write("a", "blob", full)
		w.apply(spec)
		delete(w.store.secrets, "a")
		w.apply(spec)
		w.blocks(setting(spec, "a", "blob", "another"), "1 MiB")
		if w.store.value("a", "blob") != full || w.store.value("b", "p") == "" {
			w.failf("a value is missing")
		}
	})
}

func TestADamagedRosterMakesNoValueAnew(t *testing.T) {
	const spec = `[{name: a, data: [{key: p}]}]`
	inWorld(t, func(w *world) {
		w.apply(spec)
		w.lose("a")
		w.write(state.RosterName("default"), "roster.json", "{")
		w.isBlocked(spec, "a", "is lost")
	})
}

func TestABackupOfARetiredValueIsOnlyHistoryAfterASecretIsLost(t *testing.T) {
	const spec = `[{name: a, data: [{key: p}]}]`
	inWorld(t, func(w *world) {
		w.apply(spec)
		restoring, first := w.backup(spec), w.store.value("a", "p")
		w.rotate(spec, "a")
		w.lose("a")
		w.do("restore", restoring(true)).says(report.Blocked, "has had a newer value")
		w.isBlocked(spec, "a", "is lost")
		w.must("rollback", rollingBack(spec, "a", 1))
		w.expect("a", "p", first)
	})
}
