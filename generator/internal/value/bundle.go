package value

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"slices"

	"github.com/secretseed/secretseed/generator/internal/state"
)

// deriveTrustBundle lists no certificate twice.
func (*Maker) deriveTrustBundle(_ context.Context, d derivation) (Derived, error) {
	roots, err := bundledRoots(d.from())
	if err != nil {
		return Derived{}, fmt.Errorf("%s %w", d.key.Inputs[0], err)
	}
	text := d.have.Value.Reveal()
	if have, err := readChain(text); err == nil && sameRoots(have, roots) && !showsPrivateKey(text) {
		return Derived{Value: d.have.Value}, nil
	}
	if !slices.ContainsFunc(roots, isRoot) {
		return Derived{}, fmt.Errorf("%s holds no root, and OpenSSL trusts no chain that stops short of one: supply it with the rest of its chain", d.key.Inputs[0])
	}
	return Derived{Value: roots.value()}, nil
}

// sameRoots ignores the order, which is no reason to change a bundle that pods have.
func sameRoots(have, roots chain) bool {
	lacked := func(root *x509.Certificate) bool { return !slices.ContainsFunc(have, root.Equal) }
	return len(have) == len(roots) && !slices.ContainsFunc(roots, lacked)
}

// bundledRoots puts the older of two roots first. For a leaf with no authority key identifier, OpenSSL
// tries only the first root of the right subject, and only an adopted root can have such leaves.
func bundledRoots(from Input) (chain, error) {
	var versions []chain
	for _, v := range []state.Value{from.Old, from.Value} {
		if v.Empty() {
			continue
		}
		certificates, err := readChain(v.Reveal())
		if err != nil {
			return nil, err
		}
		versions = append(versions, certificates.anchors())
	}
	// After a rollback, Old is the newer one.
	slices.SortStableFunc(versions, func(a, b chain) int {
		return cmp.Or(place(a[0])-place(b[0]), a[0].NotBefore.Compare(b[0].NotBefore))
	})
	var roots chain
	for _, root := range slices.Concat(versions...) {
		if !slices.ContainsFunc(roots, root.Equal) {
			roots = append(roots, root)
		}
	}
	return roots, nil
}

// place puts last a self-signed leaf that points to itself, since OpenSSL finds that one anywhere.
func place(root *x509.Certificate) int {
	if !root.IsCA && issuerSerial(root) != nil {
		return 1
	}
	return 0
}
