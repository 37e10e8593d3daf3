package postgres

import (
	"encoding/base64"
	"testing"

	"github.com/secretseed/secretseed/generator/internal/state"
	"github.com/secretseed/secretseed/generator/internal/target/targettest"
	"github.com/secretseed/secretseed/specs"
)

// The password and salt are those of RFC 7677's example.
func TestTheVerifierIsTheStandardOne(t *testing.T) {
	salt, _ := base64.StdEncoding.DecodeString("W22ZaJ0SNY7soEsUEjb6gQ==")
	const want = "SCRAM-SHA-256$4096:W22ZaJ0SNY7soEsUEjb6gQ==$WG5d8oPm3OtcPnkdi4Uo7BkeZkBFzpcXkuLmtbsT4qY=:wfPLwcE6nTWhTAmQ7tl2KeoiWGPlZqQxSrmfPwDl2dU="
	if got, err := verifier(state.TextValue("pencil"), salt, scramIterations); got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestPasswordsArePreparedAsLibpqDoes(t *testing.T) {
	for given, want := range map[string]string{
		"plain 'text'\\": "plain 'text'\\",
		"I\u00adX":       "IX",
		"a\u1806b":       "ab",
		"\u2168":         "IX",
		"e\u0301":        "\u00e9",
		"a\u00a0\u200bb": "a  b",
		"\u0627\ufe8f":   "\u0627\u0628",
		// What SASLprep rejects is used as it is.
		"\u00ad":           "\u00ad",
		"\u2168\n":         "\u2168\n",
		"\u2168\U0001f511": "\u2168\U0001f511",
		"\u0627\u2168":     "\u0627\u2168",
	} {
		if got := saslPrep(given); got != want {
			t.Errorf("%+q: got %+q, want %+q", given, got, want)
		}
	}
}

func TestAPasswordThatCouldNotBeProvedIsRefused(t *testing.T) {
	for given, want := range map[string]string{
		"":                     "app/password has no value",
		"hunter2\x00":          "NUL",
		"hunter2e\u0301\u0627": "normalise",
		"hunter2\u0301\xff":    "UTF-8",
	} {
		_, err := scramPassword(specs.Ref{Secret: "app", Key: "password"}, state.TextValue(given))
		targettest.Expect(t, err, targettest.Failed, want)
	}
}
