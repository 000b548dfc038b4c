//go:build !linux

package program

// CacheInHugePages does nothing: only Linux takes such a request.
func CacheInHugePages(string) {}
