// Package setup connects the agent clients to mesh by editing the user's settings for each, and
// reports whether they are connected.
package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/sessionmesh/sessionmesh/internal/agents"
)

// Place is what the settings must name, and whether they are to name it or cease to.
type Place struct {
	Program string // the mesh binary
	Home    string // MESH_HOME, whose keys the clients may not read
	Remove  bool
}

// A Result is what setup did, or would do, for one client.
type Result struct {
	Client  agents.Client `json:"client"`
	Changes []Change      `json:"changes"`
	// Problem says why nothing was changed for this client.
	Problem string `json:"problem,omitempty"`
	// Steps are what only the user can do.
	Steps []string `json:"steps"`
}

// A Change is one file's.
type Change struct {
	Path   string `json:"path"`
	Action string `json:"action"`         // create, edit or delete
	Diff   string `json:"diff,omitempty"` // none for a file that is wholly mesh's

	text []byte
	own  bool
}

// Program returns the path by which the clients should start this binary. The one on PATH is
// preferred, since a package manager keeps that link and moves its target at each upgrade.
func Program() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if onPath, err := exec.LookPath("mesh"); err == nil {
		a, _ := os.Stat(self)
		if b, _ := os.Stat(onPath); os.SameFile(a, b) {
			return filepath.Abs(onPath)
		}
	}
	if strings.Contains(self, string(filepath.Separator)+"go-build") {
		return "", errors.New("this binary is a temporary one of go run, so the clients could not start it later")
	}
	return self, nil
}

// Installed returns the clients that are on PATH or have a settings folder.
func Installed() []agents.Client {
	var found []agents.Client
	for _, client := range agents.All() {
		_, noProgram := exec.LookPath(string(client))
		if _, noDir := os.Stat(client.Dir()); noProgram == nil || noDir == nil {
			found = append(found, client)
		}
	}
	return found
}

// Plan works out the changes for a client and makes none. If one file cannot be edited, none is.
func (p Place) Plan(client agents.Client) Result {
	result := Result{Client: client, Changes: []Change{}, Steps: []string{}}
	for _, t := range p.targets(client) {
		change, err := t.plan()
		if err != nil {
			result.Changes, result.Problem = []Change{}, fmt.Sprintf("%s: %v", t.path, err)
			return result
		}
		if change.Action != "" {
			result.Changes = append(result.Changes, change)
		}
	}
	if len(result.Changes) > 0 && !p.Remove {
		result.Steps = append(result.Steps, "Restart the agents that are running.")
		if client == agents.Codex {
			result.Steps = append(result.Steps, trustStep)
		}
	}
	return result
}

const trustStep = "Start codex and trust mesh's hooks when it asks, or under /hooks. It runs none until you do."

const byteOrderMark = "\ufeff"

func (t target) plan() (Change, error) {
	whole, err := os.ReadFile(t.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Change{}, errors.Unwrap(err)
	}
	if !utf8.Valid(whole) || bytes.ContainsRune(whole, 0) {
		return Change{}, errors.New("it is not UTF-8 text; save it as UTF-8")
	}
	change := Change{Path: t.path, Action: "edit", own: t.own}
	if err != nil {
		change.Action = "create"
	}
	old, marked := bytes.CutPrefix(whole, []byte(byteOrderMark))
	text, err := t.edit(old)
	if err != nil || bytes.Equal(text, old) {
		return Change{}, err
	}
	if !t.own {
		_, change.Diff, _ = strings.Cut(string(diff.Diff("", old, "", text)), "+++ \n")
	}
	if change.text = text; len(text) == 0 {
		change.Action = "delete"
	} else if marked {
		change.text = append([]byte(byteOrderMark), text...)
	}
	return change, nil
}

// Apply makes the planned changes, and notes in r the one that fails.
func (r *Result) Apply() {
	for i, change := range r.Changes {
		if err := change.apply(); err != nil {
			r.Changes, r.Steps, r.Problem = r.Changes[:i], []string{}, fmt.Sprintf("%s: %v", change.Path, err)
			return
		}
	}
}

func (c Change) apply() error {
	// Settings are often links into a repository of dotfiles. The link stays, and its target changes.
	path := c.Path
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	link, _ := os.Lstat(c.Path)
	switch linked := link != nil && link.Mode()&fs.ModeSymlink != 0; {
	case c.Action == "create" && linked:
		return errors.New("it is a link to a file that does not exist")
	case c.Action == "delete" && linked && strings.HasSuffix(c.Path, ".json"):
		c.text = []byte("{}\n")
	case c.Action == "delete" && (!linked || c.own):
		if filepath.Base(filepath.Dir(c.Path)) == "mesh" {
			defer os.Remove(filepath.Dir(c.Path)) // fails while anything is in it
		}
		return os.Remove(c.Path)
	}
	return replace(path, c.text)
}

// replace writes a file in one step, so that a client never reads half of it, and keeps its mode.
func replace(path string, text []byte) error {
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		if mode = info.Mode().Perm(); mode&0o200 == 0 {
			return errors.New("it is read-only")
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".mesh-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(text)
	if err := errors.Join(err, f.Chmod(mode), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
