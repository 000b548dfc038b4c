package program

import (
	"os"

	"golang.org/x/sys/unix"
)

// CacheInHugePages asks the kernel to cache a mesh and its mesh-node in huge pages. Each later start then maps the
// program in a few page faults, and not in dozens. A kernel or file system that cannot do so changes nothing.
func CacheInHugePages(mesh string) {
	collapse(mesh)
	collapse(NodeOf(mesh))
}

func collapse(path string) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return
	}
	if mapped, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE); err == nil {
		_ = unix.Madvise(mapped, unix.MADV_COLLAPSE)
		_ = unix.Munmap(mapped)
	}
}
