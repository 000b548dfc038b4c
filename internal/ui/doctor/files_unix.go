//go:build unix

package doctor

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/sessionmesh/sessionmesh/internal/client/render"
	"github.com/sessionmesh/sessionmesh/internal/sys/home"
)

// permissions checks that other users cannot read mesh's folder. It also checks the keys, in case they are
// copied out of the folder.
func permissions(dir home.Dir) Condition {
	about := subject{name: "permissions"}
	paths := []string{string(dir), dir.MachineKey(), dir.OwnerKey()}
	sessions, _ := os.ReadDir(dir.Path("sessions")) // if this fails, so does the check of the keys
	for _, s := range sessions {
		paths = append(paths, dir.Session(s.Name()).Key())
	}
	var open []string
	for _, path := range paths {
		switch info, err := os.Stat(path); {
		case errors.Is(err, fs.ErrNotExist):
		case err == nil && !owned(info), errors.Is(err, fs.ErrPermission):
			return about.is(Failed, "%s is not this user's, as after running mesh with sudo", render.Tilde(path)).
				fix(`run: sudo chown -R "$USER" %s`, shellQuote(string(dir)))
		case err != nil:
			return about.is(Failed, "%v", err).fix("set MESH_HOME to a folder of your own")
		case info.Mode().Perm()&0o077 != 0:
			open = append(open, shellQuote(path))
		}
	}
	if open != nil {
		return about.is(Failed, "other users have access to mesh's folder or keys").fix("run: chmod go= %s", strings.Join(open, " "))
	}
	return about.is(OK, "%s is private", render.Tilde(string(dir)))
}

func owned(info fs.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() }
