// Package identity holds the keys and signed records of a mesh. It does no networking.
//
// There are three kinds of key. A session key signs one session's cards and messages. A machine key
// signs a [Certificate] for each of that machine's sessions. An owner key belongs to the human, stays
// locked by a passphrase ([Lock], [Unlock]), and signs what an agent must not be able to: a [Ticket],
// a [Revocation], a [Grant].
//
// A [Roster] is a set of signed records that says which machines are members. It only grows, and
// the same records give the same members in any order.
//
// Every record is a [Signed] value: exact CBOR bytes, signed under a domain of their own type.
package identity

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
)

// Key is an Ed25519 public key.
type Key [ed25519.PublicKeySize]byte

// ID returns the 16 hex digits by which users know the key's session or machine.
func (k Key) ID() string {
	sum := sha256.Sum256(k[:])
	return hex.EncodeToString(sum[:8])
}

// MarshalText returns the key in hex.
func (k Key) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, k[:]), nil }

// UnmarshalText reads a key in hex.
func (k *Key) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(k)) {
		return errors.New("a key is 64 hex digits")
	}
	_, err := hex.Decode(k[:], text)
	return err
}

// Secret is an Ed25519 private key.
type Secret struct{ key ed25519.PrivateKey }

// NewSecret returns a random key.
func NewSecret() Secret {
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	return Secret{ed25519.NewKeyFromSeed(seed)}
}

// SecretFromSeed is the inverse of [Secret.Seed].
func SecretFromSeed(seed []byte) (Secret, error) {
	if len(seed) != ed25519.SeedSize {
		return Secret{}, fmt.Errorf("a private key is %d bytes, not %d", ed25519.SeedSize, len(seed))
	}
	return Secret{ed25519.NewKeyFromSeed(seed)}, nil
}

// Seed returns the 32 bytes from which the key is made.
func (s Secret) Seed() []byte { return s.key.Seed() }

// Public returns the public half.
func (s Secret) Public() Key { return Key(s.key[ed25519.SeedSize:]) }
