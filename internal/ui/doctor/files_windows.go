package doctor

import (
	"github.com/sessionmesh/sessionmesh/internal/client/render"
	"github.com/sessionmesh/sessionmesh/internal/sys/home"
)

// permissions checks that other users cannot read mesh's folder.
func permissions(dir home.Dir) Condition {
	about := subject{name: "permissions"}
	if home.Exists(string(dir)) && !dir.Private() {
		return about.is(Failed, "other users have access to mesh's folder").fix("run mesh up; if this remains, set MESH_HOME to a folder on an NTFS disk")
	}
	return about.is(OK, "%s is private", render.Tilde(string(dir)))
}
