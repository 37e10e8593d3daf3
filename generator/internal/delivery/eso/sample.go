package eso

import (
	"bytes"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"strings"

	"github.com/secretseed/secretseed/specs"
)

// sample returns a value with the shape that the declared key will have, so
// that a JSON path or a decoding can be tried with no cluster. Where the shape
// varies, it picks the one most likely to fail: a check must hold for every rotation.
func (c *catalog) sample(ref specs.Ref) value {
	v, ok := c.samples[ref]
	if !ok {
		v = c.shape(c.spec.Secret(ref.Secret).Key(ref.Key))
		c.samples[ref] = v
	}
	return v
}

func (c *catalog) shape(key *specs.Key) value {
	text := ""
	switch key.Type {
	case specs.TypeTemplate:
		return c.rendered(key.Template)
	case specs.TypePrevious:
		return c.sample(key.Inputs[0])
	case specs.TypeLiteral:
		text = key.Value
	case specs.TypePassword:
		text = key.Prefix + passwordShape(key)
	case specs.TypeBytes:
		text = key.Prefix + bytesShape(key)
	case specs.TypeAccount:
		text = key.Accounts[0]
	case specs.TypeUUID:
		text = "00000000-0000-4000-8000-000000000000"
	case specs.TypeHash:
		if key.Algorithm == "rabbitmq" {
			return value{} // It is the one hash that is valid base64.
		}
		text = "$hash$"
	case specs.TypePrivateKey, specs.TypeConvertedKey, specs.TypePublicKey:
		return c.keyShape(key)
	case specs.TypeCertificate, specs.TypeTrustBundle:
		text = "-----BEGIN CERTIFICATE-----\n"
	case specs.TypeExternal, specs.TypeJWT:
		return value{}
	}
	return value{text: text, known: true}
}

func (c *catalog) rendered(template *specs.Template) value {
	text, err := template.Render(func(ref specs.Ref) []byte { return []byte(c.sample(ref).text) }, nil)
	return value{text: string(text), known: err == nil}
}

// keyShape knows that a WireGuard key is base64, and that PEM and OpenSSH text is not.
func (c *catalog) keyShape(key *specs.Key) value {
	format := key.Format
	if format == "" && len(key.Inputs) > 0 {
		format = c.spec.Secret(key.Inputs[0].Secret).Key(key.Inputs[0].Key).Format
	}
	switch format {
	case "", "age", "jwk", "jwks", "vapid":
		return value{}
	case "wireguard":
		return value{text: bytesShape(&specs.Key{Length: 32, Encoding: "base64", Padding: true}), known: true}
	}
	return value{text: "-----BEGIN KEY-----\n", known: true}
}

func passwordShape(key *specs.Key) string {
	characters := key.Alphabet
	if characters == "" {
		characters = "a" + key.Symbols + "A1"
	}
	// Symbols come first, so that a short password still has them.
	symbols := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, characters)
	text := []rune(characters[:1] + symbols + strings.Repeat(characters, key.Length/len(characters)+1))
	return string(text[:min(key.Length, len(text))])
}

func bytesShape(key *specs.Key) string {
	// In base64 these bytes give the two characters in which its alphabets differ.
	raw := bytes.Repeat([]byte{0xfb, 0xff, 0xbf}, key.Length/3+1)[:key.Length]
	// Bytes that are not encoded may have a NUL.
	text := strings.Repeat("\x00", key.Length)
	switch key.Encoding {
	case "base64":
		text = base64.StdEncoding.EncodeToString(raw)
	case "base64url":
		text = base64.URLEncoding.EncodeToString(raw)
	case "base32":
		text = base32.StdEncoding.EncodeToString(raw)
	case "hex":
		text = hex.EncodeToString(raw)
	}
	if !key.Padding {
		text = strings.TrimRight(text, "=")
	}
	return text
}
