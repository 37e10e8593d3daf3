package specs

func hashRules() keyRules {
	return keyRules{
		name: TypeHash, class: classDerived,
		fields:    []string{"from", "algorithm", "cost"},
		read:      mapping.readHash,
		leastSize: hashSize,
		sample:    hashSample,
	}
}

var hashAlgorithms = []string{algorithmBcrypt, "argon2id", "pbkdf2-sha512", "mosquitto", "rabbitmq", algorithmSCRAM}

const (
	algorithmBcrypt = "bcrypt"
	algorithmSCRAM  = "scram-sha-256"
	// Each step of cost doubles the time: at 16 a hash takes seconds, at bcrypt's own 31, days.
	minCost, defaultCost, maxCost = 4, 10, 16
)

func (m mapping) readHash() {
	m.readFrom()
	m.key.Algorithm = m.choice("algorithm", algorithmBcrypt, hashAlgorithms)
	switch {
	case m.key.Algorithm == algorithmBcrypt:
		m.key.Cost = m.integer("cost", defaultCost, bounds{minCost, maxCost})
	case m.key.Algorithm != "" && m.has("cost"):
		m.errorf(m.get("cost"), `"cost" is for bcrypt: %s has fixed parameters`, m.key.Algorithm)
	}
}

func hashSize(key *Key, _ sizes) int {
	const rabbitMQBytes, bcryptBytes, otherBytes = 48, 60, 97
	switch key.Algorithm {
	case "rabbitmq":
		return rabbitMQBytes
	case algorithmBcrypt:
		return bcryptBytes
	}
	return otherBytes
}

func hashSample(key *Key, _ *Samples) Sample {
	if key.Algorithm == "rabbitmq" {
		return Sample{} // It is the one hash that is valid base64.
	}
	return sampleOf("$hash$")
}
