// Package git answers questions about git checkouts. Whatever a hook asks on every call is read
// straight from git's files; the functions that start git say so. Nothing here writes to a repository.
package git

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/sessionmesh/sessionmesh/internal/sys/paths"
)

// maxLineFile is the most that is read of git's one-line files: .git, commondir, HEAD and loose refs.
const maxLineFile = 8 << 10

// A Checkout is one working tree. Its paths are absolute and free of symlinks.
type Checkout struct {
	Root      string // the top of the working tree; outside git, the folder itself
	GitDir    string // holds this worktree's HEAD and index
	CommonDir string // holds what all worktrees share: objects, branches, the stash
}

// Find returns the innermost checkout around dir, which need not exist yet.
func Find(dir string) Checkout {
	dir = Resolve(dir)
	for at := dir; ; at = filepath.Dir(at) {
		if c, ok := open(at); ok {
			return c
		}
		if at == filepath.Dir(at) {
			return Checkout{Root: dir}
		}
	}
}

// IsGit reports whether the checkout belongs to a repository.
func (c Checkout) IsGit() bool { return c.GitDir != "" }

// Key is the same for every worktree, subfolder and symlink of one repository on this machine.
// Outside git it is the folder.
func (c Checkout) Key() string {
	if c.IsGit() {
		return c.CommonDir
	}
	return c.Root
}

// Resolve makes path absolute and follows the symlinks in as much of it as exists. Folders that exist are
// spelled as on disk.
func Resolve(path string) string {
	if abs, err := filepath.Abs(paths.From("", path)); err == nil {
		path = abs
	}
	for at, rest := path, ""; ; at, rest = filepath.Dir(at), filepath.Join(filepath.Base(at), rest) {
		if resolved, err := paths.Real(at); err == nil {
			return filepath.Join(resolved, rest)
		}
		if at == filepath.Dir(at) {
			return path
		}
	}
}

// open reads root/.git, which is a folder, or in a linked worktree or submodule a file naming one.
func open(root string) (Checkout, bool) {
	gitDir := filepath.Join(root, ".git")
	info, err := os.Lstat(gitDir)
	if err != nil {
		return Checkout{}, false
	}
	if !info.IsDir() { // root is resolved already, and so is a real folder in it
		if target, ok := strings.CutPrefix(readLine(gitDir), "gitdir: "); ok {
			gitDir = join(root, target)
		}
		gitDir = Resolve(gitDir)
	}
	if _, err := os.Stat(filepath.Join(gitDir, "HEAD")); err != nil {
		return Checkout{}, false
	}
	c := Checkout{Root: root, GitDir: gitDir, CommonDir: gitDir}
	if common := readLine(filepath.Join(gitDir, "commondir")); common != "" {
		c.CommonDir = Resolve(join(gitDir, common))
	}
	return c, true
}

func join(base, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}

// readLine returns the first line of a regular file, or nothing.
func readLine(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, maxLineFile))
	line, _, _ := strings.Cut(string(data), "\n")
	return strings.TrimSuffix(line, "\r")
}
