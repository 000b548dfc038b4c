//go:build unix

package home

import "golang.org/x/sys/unix"

// FreeSpace returns how many bytes this user may still write to the disk that has dir.
func FreeSpace(dir string) (uint64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	return stat.Bavail * uint64(stat.Bsize), err
}

// limitsFileSize reports whether ulimit -f is set.
func limitsFileSize() bool {
	var limit unix.Rlimit
	return unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) != nil || limit.Cur != unix.RLIM_INFINITY
}
