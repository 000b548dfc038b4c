package conn

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/exec"

	"github.com/sessionmesh/sessionmesh/internal/sys/home"
	"github.com/sessionmesh/sessionmesh/internal/sys/launcher"
	"github.com/sessionmesh/sessionmesh/internal/sys/program"
)

// Relocate returns binary, or if that has been deleted, the mesh that is installed now.
func Relocate(binary string) string {
	if _, err := exec.LookPath(binary); err == nil {
		return binary
	}
	return cmp.Or(launcher.Find(), binary)
}

// RepairLink points the clients' link at this program, if the copy that it led to has been deleted. After a
// version manager's upgrade, running agents have only the old folder on their PATH.
func RepairLink() {
	if !launcher.Dangles() {
		return
	}
	if self, err := program.Self(); err == nil && !program.IsTemporary(self) {
		_ = launcher.Point(InstalledProgram(self)) // mesh doctor reports a link that is still wrong
	}
}

// TakeOver restarts the machine node from this program, if the node's own has been deleted. A node cannot
// find a copy that is neither at the link nor on its PATH, and one of the first release does not look.
func (c *Conn) TakeOver(ctx context.Context) error {
	// Every command comes here, so the usual case is found without decoding: the node runs this very program.
	record, _ := os.ReadFile(c.Home.Program())
	if bytes.Contains(record, []byte(`"`+c.Binary+`"`)) {
		return nil
	}
	var inUse Program
	_ = json.Unmarshal(record, &inUse) // a missing or damaged record names no file
	if inUse.File == "" || home.Exists(inUse.File) || c.Home.IsDown() {
		return nil
	}
	if CheckProgram(ctx, c.Binary) != nil {
		return nil //nolint:nilerr // the old node goes on serving, and mesh doctor names what this copy lacks
	}
	// Of several callers, the one that removes the file restarts the node.
	if removed := os.Remove(c.Home.Program()) == nil; !removed {
		return nil
	}
	if err := StopNode(ctx, c.Home.Machine()); err != nil {
		return err
	}
	return StartMachine(ctx, c.Home, c.Binary)
}
