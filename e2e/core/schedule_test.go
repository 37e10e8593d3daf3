package core_test

import (
	"fmt"
	"testing"
	"time"
	_ "time/tzdata" // the machine may have no zone files

	"github.com/secretseed/secretseed/e2e/harness"
)

// With `every: 1s` a slow machine can only make a rotation more due, never less.

func TestADueSecretRotatesItsRandomKeysTogether(t *testing.T) {
	f := setUp(t)
	f.Declare(`
- name: app
  rotation: {every: 1s}
  data:
    - {key: password}
    - {key: token, type: bytes}
    - {key: id, type: uuid, rotate: false}
    - {key: key, irreplaceable: true}
    - {key: user, value: admin}
    - {key: old, type: previous, from: password}
- {name: follower, data: [{key: url, template: '{{ key "app/password" }}@db'}, {key: own}]}`)
	first := apply(f, "--skip-scheduled")
	want := published(f)
	awaitSlot(t, first.Secret("app"))

	reports(t, apply(f), "app", "rotated")

	password, token := f.Value("app", "password"), f.Value("app", "token")
	differs(t, "password", password, want["app/password"])
	differs(t, "token", token, want["app/token"])
	harness.Equal(t, "previous", previous(f, "app", "token"), want["app/token"])
	want["app/old"] = want["app/password"]
	want["app/password"], want["app/token"], want["follower/url"] = password, token, password+"@db"
	harness.Equal(t, "values", published(f), want)
}

func TestSkipScheduledLeavesMissedSlotsForOneLaterRotation(t *testing.T) {
	f := setUp(t)
	f.Declare(`[{name: app, rotation: {every: 1s}, data: [{key: password}]}]`)
	apply(f, "--skip-scheduled")
	time.Sleep(4 * time.Second)

	f.ExpectNoWrites(func() { apply(f, "--skip-scheduled") })
	f.Do("apply")

	harness.Equal(t, "versions", versions(f, "app"), []int{1, 2})
}

func TestAddingAScheduleDoesNotRotateOnTheSpot(t *testing.T) {
	f := setUp(t)
	f.Apply(plainApp)
	want := f.Value("app", "password")
	time.Sleep(3 * time.Second)

	f.Declare(`[{name: app, rotation: {every: 2s}, data: [{key: password}]}]`)
	pass := apply(f)

	harness.Equal(t, "password", f.Value("app", "password"), want)
	harness.Equal(t, "a next rotation is reported", pass.Secret("app").NextRotation.IsZero(), false)
}

func TestAScheduleCountsInItsOwnZoneWhateverTheProcesses(t *testing.T) {
	f := setUp(t)
	command := f.Command("apply", "-o", "json", "-f", f.Spec(`
- {name: berlin, rotation: {schedule: "30 4 * * 7", timeZone: Europe/Berlin}, data: [{key: password}]}
- {name: utc, rotation: {schedule: "30 4 * * 7"}, data: [{key: password}]}`))
	command.Env = append(command.Env, "TZ=Asia/Tokyo")
	pass := command.Run().Expect(0).Pass()

	berlin, err := time.LoadLocation("Europe/Berlin")
	harness.Must(t, err)
	harness.Equal(t, "in Berlin", pass.Secret("berlin").NextRotation.In(berlin).Format("Mon 15:04"), "Sun 04:30")
	harness.Equal(t, "in UTC", pass.Secret("utc").NextRotation.UTC().Format("Mon 15:04"), "Sun 04:30")
}

func TestKeepBoundsTheHistory(t *testing.T) {
	t.Parallel()
	for field, keep := range map[string]int{"": 3, "keep: 1": 1} {
		t.Run(fmt.Sprint(keep), func(t *testing.T) {
			f := setUp(t)
			var values []string
			for generation := range 6 {
				f.Apply(fmt.Sprintf(`[{name: app, rotation: {every: 90d, generation: %d, %s}, data: [{key: password}]}]`, generation, field))
				values = append(values, f.Value("app", "password"))
			}
			harness.Equal(t, "versions", versions(f, "app"), []int{1, 2, 3, 4, 5, 6}[5-keep:])
			for i, value := range values {
				harness.Equal(t, fmt.Sprintf("version %d is saved", i+1), saved(f, "app", value), i >= 5-keep)
			}
		})
	}
}

func atGeneration(n int) string {
	return fmt.Sprintf(`[{name: app, rotation: {generation: %d}, data: [{key: password}]}]`, n)
}

func TestRevertingAndRedoingAGenerationRotatesNothing(t *testing.T) {
	f := setUp(t)
	f.Apply(atGeneration(1))
	first := f.Value("app", "password")

	// The hook's flag skips schedules, not commits.
	f.Declare(atGeneration(2))
	reports(t, apply(f, "--skip-scheduled"), "app", "rotated")
	second := f.Value("app", "password")
	differs(t, "password", second, first)

	for _, text := range []string{atGeneration(1), atGeneration(2), plainApp, atGeneration(2)} {
		f.Apply(text)
		harness.Equal(t, "password under "+text, f.Value("app", "password"), second)
	}
	f.Apply(atGeneration(9))
	harness.Equal(t, "versions", versions(f, "app"), []int{1, 2, 3})
}

func TestAGenerationIsOnlyRecordedOnAdoptionButRaisedFromAbsent(t *testing.T) {
	f := setUp(t)
	f.Create(harness.NewSecret("app", map[string]string{"password": "theirs"}))
	f.Apply(`[{name: other, data: [{key: password}]}]`)
	other := f.Value("other", "password")

	f.Apply(`
- {name: app, rotation: {generation: 7}, data: [{key: password}]}
- {name: other, rotation: {generation: 1}, data: [{key: password}]}`)

	harness.Equal(t, "the adopted password", f.Value("app", "password"), "theirs")
	differs(t, "the managed password", f.Value("other", "password"), other)
	harness.Equal(t, "its previous value", previous(f, "other", "password"), other)
	f.ExpectSettled()
}

func TestTheAnnotationAsksForOneRotationForEachNewValue(t *testing.T) {
	withAndWithoutRotation(t, func(t *testing.T, f *harness.Site) {
		f.Do("apply")
		for _, request := range []string{"ticket 1", "ticket 2"} {
			old := f.Value("app", "password")
			f.RequestRotation("app", request)
			reports(t, apply(f), "app", "rotated")
			differs(t, "password", f.Value("app", "password"), old)
			f.ExpectSettled()
		}
		harness.Equal(t, "versions", versions(f, "app"), []int{1, 2, 3})
	})
}

func TestLosingTheCompanionOrTheSecretRepeatsNoRequestedRotation(t *testing.T) {
	f := setUp(t)
	f.Apply(atGeneration(1))
	f.RequestRotation("app", "now")
	f.Apply(atGeneration(2))
	harness.Equal(t, "versions after two requests at once", versions(f, "app"), []int{1, 2})
	want := f.Value("app", "password")

	for _, name := range []string{harness.CompanionName("app"), "app"} {
		f.Delete(name)
		f.Do("apply")
		harness.Equal(t, "password without "+name, f.Value("app", "password"), want)
	}
}
