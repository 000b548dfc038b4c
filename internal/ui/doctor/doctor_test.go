package doctor

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/sessionmesh/sessionmesh/internal/sys/home"
)

// Most conditions are tested through the real binary, in testnet. These faults need root, or a small disk.

func TestLittleSpaceIsAWarningAndTheProbeIsRemoved(t *testing.T) {
	parent := t.TempDir()
	dir := home.Dir(filepath.Join(parent, "not", "made", "yet"))
	if c := disk(dir, func(string) (uint64, error) { return lowSpace - 1, nil }); c.Status != Warning || c.Fix == "" {
		t.Errorf("got %+v", c)
	}
	if free, err := home.FreeSpace(parent); free == 0 || err != nil {
		t.Errorf("the free space is %d, %v", free, err)
	}
	if left, _ := os.ReadDir(parent); len(left) > 0 {
		t.Errorf("it has left %v", left)
	}
}

func TestAFolderOfAnotherUserIsAFailure(t *testing.T) {
	dir := "/" // root's
	switch os.Geteuid() {
	case -1:
		t.Skip("Windows has no owners of this kind")
	case 0:
		dir = t.TempDir()
		if err := os.Chown(dir, 12345, 12345); err != nil {
			t.Skip(err) // root in a user namespace has nobody to give it to
		}
	}
	if c := permissions(home.Dir(dir)); c.Status != Failed || c.Fix != `run: sudo chown -R "$USER" `+dir {
		t.Errorf("got %+v", c)
	}
}

func TestAHomeInsideAFileIsAFailure(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows reports such a path as missing")
	}
	file := filepath.Join(t.TempDir(), "notes")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if c := permissions(home.Dir(filepath.Join(file, "mesh"))); c.Status != Failed || c.Fix != "set MESH_HOME to a folder of your own" {
		t.Errorf("got %+v", c)
	}
}
