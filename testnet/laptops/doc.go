// Package laptops holds the tests and benchmarks that need a real network: hosts in network
// namespaces that sleep, move, split and crash. They are behind the build tag lan; .ci/lan runs them.
package laptops
