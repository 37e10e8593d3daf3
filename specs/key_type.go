package specs

import "slices"

// KeyType says how a key gets its value.
type KeyType string

// The key types, as a spec spells them.
const (
	TypePassword    KeyType = "password"
	TypeBytes       KeyType = "bytes"
	TypeUUID        KeyType = "uuid"
	TypePrivateKey  KeyType = "privateKey"
	TypeLiteral     KeyType = "literal"
	TypeExternal    KeyType = "external"
	TypeTemplate    KeyType = "template"
	TypeHash        KeyType = "hash"
	TypePublicKey   KeyType = "publicKey"
	TypePrevious    KeyType = "previous"
	TypeAccount     KeyType = "account"
	TypeCertificate KeyType = "certificate"
	TypeTrustBundle KeyType = "trustBundle"
	TypeKeystore    KeyType = "keystore"
	TypeJWT         KeyType = "jwt"
)

// TypeConvertedKey is the type of a privateKey that has `from`. It is derived: the same key in another format.
const TypeConvertedKey KeyType = "privateKey with from"

// keyTypes has a row for each type that a spec can name, in the order in which messages list them.
func keyTypes() []keyRules {
	return []keyRules{
		passwordRules(),
		bytesRules(),
		uuidRules(),
		privateKeyRules(),
		literalRules(),
		externalRules(),
		templateRules(),
		hashRules(),
		publicKeyRules(),
		previousRules(),
		accountRules(),
		certificateRules(),
		trustBundleRules(),
		keystoreRules(),
		jwtRules(),
	}
}

// keyRules is all that is known about one type of key without making a value. No other
// place lists the types that have some trait: give this struct a field instead.
type keyRules struct {
	name  KeyType
	class keyClass
	// fields are the type's own. Every key also takes "key" and "type", and a random one randomFields.
	fields []string
	// read fills in the mapping's key from those fields.
	read func(mapping)
	// checkInput, if set, reports an input that the type cannot work with.
	checkInput func(s scope, u use, input *Key)
	// leastSize, if set, gives the fewest bytes that a value can have.
	leastSize func(*Key, sizes) int
	// sample gives a value of the shape that the key's own will have. Every type has one, be it unknownSample.
	sample func(*Key, *Samples) Sample
	// isPEM, if set, reports whether the value is PEM, and so has many lines.
	isPEM func(*Key) bool

	// mayBeJSON and mayHoldCertificates say what a value of the type can be.
	mayBeJSON, mayHoldCertificates bool
	// readsPrivateKey is true if "from" may name a private key in any format, and so a converted one.
	readsPrivateKey bool
	// expires is true if a value is made anew from time to time, though its inputs stay the same.
	expires bool
}

type keyClass int

const (
	classSupplied keyClass = iota
	classRandom
	classDerived
)

var randomFields = []string{"rotate", "irreplaceable", "movedFrom", "maxAge"}

// These are filled in by init, because the readers in the table refer back to them.
var (
	rulesOfType  = map[KeyType]keyRules{}
	keyTypeNames []string
	keyFields    = []string{"key", "type"}
)

func init() {
	for _, rules := range keyTypes() {
		rulesOfType[rules.name] = rules
		keyTypeNames = append(keyTypeNames, string(rules.name))
		addKeyFields(rules.fields)
	}
	rulesOfType[TypeConvertedKey] = convertedKeyRules()
	addKeyFields(randomFields)
}

func addKeyFields(fields []string) {
	for _, field := range fields {
		if !slices.Contains(keyFields, field) {
			keyFields = append(keyFields, field)
		}
	}
}

// rules returns the zero rules for an unknown type.
func (t KeyType) rules() keyRules { return rulesOfType[t] }

// Random reports whether a value of this type is made once and then kept.
func (t KeyType) Random() bool { return t.rules().class == classRandom }

// Derived reports whether a value of this type follows other keys.
func (t KeyType) Derived() bool { return t.rules().class == classDerived }

// Expires reports whether a value of this type is renewed from time to time.
func (t KeyType) Expires() bool { return t.rules().expires }

func (t KeyType) takes(field string) bool {
	return slices.Contains(t.rules().fields, field) || t.Random() && slices.Contains(randomFields, field)
}
