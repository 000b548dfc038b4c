// Package missions holds the tests of spawning and supervising, which run real workers in real
// terminals on testnet's machines.
package missions
