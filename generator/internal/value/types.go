package value

import (
	"context"

	"github.com/secretseed/secretseed/specs"
)

// randomType is how the values of one type of random key are made and judged.
type randomType struct {
	generate func(*Maker, context.Context, *specs.Key) (string, error)
	// standIn is what a placeholder carries.
	standIn func(*specs.Key) string
	// misfit and usable do the work of [Misfit] and [Usable]. usable is nil if any text will do.
	misfit func(key *specs.Key, text string, adopted bool) string
	usable func(key *specs.Key, text string) error
}

var randomTypes = map[specs.KeyType]randomType{
	specs.TypePassword:   {generate: (*Maker).newPassword, standIn: passwordStandIn, misfit: passwordMisfit},
	specs.TypeBytes:      {generate: (*Maker).newBytes, standIn: bytesStandIn, misfit: bytesMisfit},
	specs.TypeUUID:       {generate: (*Maker).newUUID, standIn: uuidStandIn, misfit: uuidMisfit},
	specs.TypePrivateKey: {generate: (*Maker).newPrivateKey, standIn: keyStandIn, misfit: privateKeyMisfit, usable: privateKeyUsable},
}

// derivedType is how the values of one type of derived key are computed.
type derivedType struct {
	// derive does the work of [Maker.Derive], once every input has a real value.
	derive func(*Maker, context.Context, derivation) (Derived, error)
	// rehearse is for a dry run in which some input is a placeholder. It
	// returns a stand-in for the value, or the error that the real run is sure to meet.
	rehearse func(*Maker, derivation) (string, error)
}

// derivedTypes has no row for `previous`, whose value is looked up in the Secret's history.
var derivedTypes = map[specs.KeyType]derivedType{
	specs.TypeTemplate:     {derive: (*Maker).deriveTemplate, rehearse: (*Maker).rehearseTemplate},
	specs.TypeHash:         {derive: (*Maker).deriveHash, rehearse: (*Maker).rehearseHash},
	specs.TypePublicKey:    {derive: (*Maker).derivePublicKey, rehearse: (*Maker).rehearseAnyKey},
	specs.TypeCertificate:  {derive: (*Maker).deriveCertificate, rehearse: (*Maker).rehearseCertificate},
	specs.TypeTrustBundle:  {derive: (*Maker).deriveTrustBundle, rehearse: (*Maker).rehearseAnyKey},
	specs.TypeKeystore:     {derive: (*Maker).deriveKeystore, rehearse: (*Maker).rehearseKeystore},
	specs.TypeJWT:          {derive: (*Maker).deriveJWT, rehearse: (*Maker).rehearseAnyKey},
	specs.TypeConvertedKey: {derive: (*Maker).deriveConvertedKey, rehearse: (*Maker).rehearseAnyKey},
}

// rehearseAnyKey is for the types whose one input the spec has already checked, if it is yet to be made.
func (*Maker) rehearseAnyKey(d derivation) (string, error) { return keyStandIn(d.key), nil }
