//go:build unix

package recovery_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sessionmesh/sessionmesh/internal/dev/doctortest"
	mt "github.com/sessionmesh/sessionmesh/internal/dev/meshtest"
	"github.com/sessionmesh/sessionmesh/internal/ui/doctor"
	"github.com/sessionmesh/sessionmesh/mesh"
	"github.com/sessionmesh/sessionmesh/testnet"
)

// A world is the machine ana, with the running session api and the stopped session old. They and the
// terminal each have one unread message.
type world struct {
	t   *testing.T
	net mt.Net
	// ben is ana's peer, or nil.
	ana, ben *testnet.Machine
	api, old *testnet.Session
	// firstAPI is the id that api had before the damage.
	firstAPI string
}

const before = "sent before the damage"

func newWorld(t *testing.T, inMesh bool) *world {
	w := &world{t: t, net: mt.New(t)}
	w.ana = w.net.Machine("ana", "[agents.brief]", "command = ['/bin/sh', '-c', 'echo done']")
	doctortest.WithoutClients(w.ana)
	if inMesh { // ben founds the mesh, and so may revoke ana
		w.ben = w.net.Machine("ben")
		mt.Must(t, w.ben.Init("ben"))
		mt.Must(t, w.ben.Admit(w.ana, "ana"))
	} else {
		mt.Must(t, w.ana.Init("ana"))
	}
	w.api, w.old = w.net.Session(w.ana, "api"), w.net.Session(w.ana, "old")
	// mesh sent waits until the receipt is on disk. A sender that loses it delivers the message again.
	send := func(from testnet.Actor, to string) {
		mt.Reaches(t, from, mt.Sends(t, mesh.Delivered, from, "send", to, before).ID, mesh.Delivered)
	}
	send(w.ana, "api")
	send(w.ana, "old")
	send(w.api, "@ana")
	w.firstAPI = w.api.ID
	node := w.old.Node()
	w.old.Stop()
	mt.WaitListed(t, w.ana, w.old.ID, mt.InState("stopped"))
	mt.Eventually(t, "the stopped session's node to exit", func() bool { return !node.Running() })
	return w
}

func (w *world) run(args ...string) {
	w.t.Helper()
	mt.Must(w.t, w.ana.Run(args...).Err())
}

// useEverything makes the files that only some features need.
func (w *world) useEverything() {
	mt.Must(w.t, w.ana.AsOwner("invite").Err())
	w.run("log")
	worker := mt.OK[mesh.Session](w.t, w.api, "spawn", ".", "--agent", "brief", "--prompt", "go")
	mt.WaitListed(w.t, w.ana, worker.ID, mt.InState("stopped"))
}

// files returns the paths in ana's home.
func (w *world) files() (files []string) {
	_ = fs.WalkDir(os.DirFS(w.ana.Home), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".new-") {
			files = append(files, path)
		}
		return nil // a file may go during the walk
	})
	return files
}

// damage damages the files that match, in place, and returns what it left of each.
func (w *world) damage(patterns []string, damage func([]byte) []byte) map[string][]byte {
	left := map[string][]byte{}
	for _, file := range w.files() {
		if !matches(patterns, file) {
			continue
		}
		path := filepath.Join(w.ana.Home, file)
		content, unreadable := os.ReadFile(path) // a socket is
		left[file] = damage(content)
		if left[file] == nil || unreadable != nil {
			mt.Must(w.t, os.RemoveAll(path))
		}
		if left[file] != nil {
			mt.Must(w.t, os.WriteFile(path, left[file], 0o600))
		}
	}
	if len(left) == 0 {
		w.t.Fatalf("no file matches %q", patterns)
	}
	return left
}

// diagnose returns what the doctor says of files, by file. Nothing else may have failed.
func (w *world) diagnose() map[string]doctor.Condition {
	w.t.Helper()
	problems := map[string]doctor.Condition{}
	_, conditions := doctortest.Problems(w.t, w.ana)
	for _, c := range conditions {
		switch {
		case c.Name == "file":
			problems[c.About] = c
		case c.Status == doctor.Failed && c.Name != "machine": // a peer may not have reconnected yet
			w.t.Fatalf("the doctor finds %+v", c)
		}
	}
	return problems
}

// requireKept requires what was left of each file that the doctor names to be still on disk.
func (w *world) requireKept(left map[string][]byte, problems map[string]doctor.Condition) {
	for file, content := range left {
		if _, named := problems[file]; !named || content == nil {
			continue
		}
		kept, _ := filepath.Glob(filepath.Join(w.ana.Home, "set-aside", "*", file))
		if !slices.ContainsFunc(append(kept, filepath.Join(w.ana.Home, file)), func(path string) bool {
			found, err := os.ReadFile(path)
			return err == nil && bytes.Equal(found, content)
		}) {
			w.t.Errorf("what was left of %s has been deleted", file)
		}
	}
}

// followFixes does what the doctor says, and requires it to find no damage afterwards.
func (w *world) followFixes(problems map[string]doctor.Condition) {
	says := func(advice string) bool {
		for _, c := range problems {
			if strings.Contains(c.Fix, advice) {
				return true
			}
		}
		return false
	}
	if says("mesh rekey") {
		w.run("rekey")
	}
	if says("mesh rekey") || says("revoke the old machine") {
		mt.Must(w.t, w.ben.AsOwner("revoke", "ana").Err())
	}
	if says("mesh rekey") || says("mesh join CODE") {
		mt.Must(w.t, w.ben.Admit(w.ana, "ana"))
	}
	if says("start its agent again") {
		if _, lost := problems["sessions/"+w.api.ID]; lost {
			w.api = w.net.Session(w.ana, "api")
		}
		w.old = nil
	}
	if says("mesh doctor --dismiss") {
		w.ana.Run("doctor", "--dismiss")
	}
	if len(problems) > 0 {
		if again := w.diagnose(); len(again) > 0 {
			w.t.Fatalf("after its fixes, the doctor finds %+v", again)
		}
	}
}

// requireService requires new mail to arrive everywhere, and the earlier mail to be there unless the
// doctor has said that it is lost.
func (w *world) requireService(mayLoseMail bool, problems map[string]doctor.Condition) {
	t := w.t
	receives := func(reader testnet.Actor, folder, text string) {
		t.Helper()
		var texts []string
		for _, m := range mt.OK[[]mesh.Message](t, reader, "inbox") {
			texts = append(texts, m.Text)
		}
		_, ended := problems[folder]
		lost := mayLoseMail && (ended || problems[folder+"/mail.db"].Status == doctor.Failed)
		if !slices.Contains(texts, text) || slices.Contains(texts, before) == lost {
			t.Errorf("%s has %q, and the doctor has said %+v", folder, texts, problems)
		}
	}
	mt.Sends(t, mesh.Delivered, w.api, "send", "@ana", "to the terminal")
	receives(w.ana, "machine", "to the terminal")
	mt.Sends(t, mesh.Delivered, w.ana, "send", w.api.ID, "to the running session")
	receives(w.api, "sessions/"+w.firstAPI, "to the running session")
	if w.old != nil {
		mt.Sends(t, mesh.Stored, w.ana, "send", w.old.ID, "to the stopped session", "--queue")
		resumed, err := w.ana.Session("", "--resume", w.old.ID)
		mt.Must(t, err)
		receives(resumed, "sessions/"+w.old.ID, "to the stopped session")
	}
	w.run("log")
	if w.ben != nil {
		mt.WaitListed(t, w.ben, w.api.ID, mt.InState("idle"))
		mt.Reaches(t, w.ben, mt.OK[mesh.Send](t, w.ben, "send", w.api.ID, "from afar", "--queue").ID, mesh.Delivered)
		mt.Must(t, w.ana.AsOwner("invite").Err())
	}
}
