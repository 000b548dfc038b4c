// Package stored tests that the data of every released format still opens, whole. Each folder in
// testdata was written by a release and is never changed; its keys are throw-away ones. To add this
// version's:
//
//	go test ./testnet/stored -record NAME
package stored
