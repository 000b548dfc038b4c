package setup

import (
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/sessionmesh/sessionmesh/internal/agents"
)

// A hook is one event that mesh listens to.
type hook struct {
	event   string
	matcher string
	rewake  bool
}

type hookGroup struct {
	Matcher string        `json:"matcher,omitempty"`
	Hooks   []hookHandler `json:"hooks"`
}

type hookHandler struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	Timeout int    `json:"timeout"`
	Rewake  bool   `json:"asyncRewake,omitempty"`
}

// hookCommand returns the line that the client gives to a shell.
func (p Place) hookCommand(client agents.Client) string {
	program := filepath.ToSlash(p.Program)
	plain := func(r rune) bool {
		return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("/._-:+@", r)
	}
	switch {
	case strings.TrimFunc(program, plain) == "":
	case runtime.GOOS != "windows" || client == agents.Claude: // Claude Code uses Git Bash there
		program = "'" + strings.ReplaceAll(program, "'", `'\''`) + "'"
	default:
		program = "& '" + strings.ReplaceAll(program, "'", "''") + "'" // PowerShell
	}
	return program + " hook " + string(client)
}

// isProgram reports whether path is mesh: this copy, or one that an earlier setup named.
func (p Place) isProgram(path string) bool {
	return filepath.ToSlash(path) == filepath.ToSlash(p.Program) || strings.TrimSuffix(filepath.Base(path), ".exe") == "mesh"
}

func (p Place) isHook(client agents.Client, handler *hujson.Value) bool {
	command := decode[hookHandler](handler).Command
	program, ok := strings.CutSuffix(command, " hook "+string(client))
	return command == p.hookCommand(client) || ok && p.isProgram(strings.Trim(program, `'"`))
}

// handlers returns the list of handlers in a group, or an empty one.
func handlers(group *hujson.Value) *hujson.Array {
	if at := group.Find("/hooks"); at != nil {
		if array, ok := at.Value.(*hujson.Array); ok {
			return array
		}
	}
	return new(hujson.Array)
}

// hooks adds or removes mesh's handlers. One that is already right is not touched, and one that
// names another copy of mesh is replaced in its place, because Codex trusts hooks by position.
func (p Place) hooks(d *document, client agents.Client, hooks []hook, timeout int) {
	mine := func(handler *hujson.Value) bool { return p.isHook(client, handler) }
	for _, h := range hooks {
		if p.Remove {
			d.drop(func(group *hujson.Value) bool {
				list := handlers(group)
				return dropElements(list, mine) && len(list.Elements) == 0
			}, "hooks", h.event)
			continue
		}
		want, found := hookHandler{"command", p.hookCommand(client), timeout, h.rewake}, false
		for _, group := range d.elements("hooks", h.event) {
			for i := range handlers(&group).Elements {
				if handler := &handlers(&group).Elements[i]; mine(handler) {
					found = true
					if decode[hookHandler](handler).Command != want.Command {
						handler.Value = d.render(want, 5)
					}
				}
			}
		}
		if !found {
			d.push(hookGroup{h.matcher, []hookHandler{want}}, "hooks", h.event)
		}
	}
}

type mcpServer struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
	Timeout int64    `json:"timeout"` // of a call, in milliseconds
}

func errTaken() error { return errors.New(`it has another MCP server named "mesh"; rename that one`) }

// server adds or removes mesh's MCP server. What the user has added to its entry stays.
func (p Place) server(d *document) {
	entry := d.find("mcpServers", "mesh")
	switch command := decode[mcpServer](entry).Command; {
	case entry != nil && !p.isProgram(command):
		if !p.Remove {
			d.err = errTaken()
		}
	case p.Remove:
		d.unset("mcpServers", "mesh")
	case entry == nil:
		d.set(mcpServer{p.Program, []string{"mcp"}, callTimeout.Milliseconds()}, "mcpServers", "mesh")
	case command != p.Program:
		d.set(p.Program, "mcpServers", "mesh", "command")
	}
}

// rules adds or removes strings in the array at path.
func (p Place) rules(d *document, rules []string, path ...string) {
	if p.Remove {
		d.drop(func(v *hujson.Value) bool { return slices.Contains(rules, decode[string](v)) }, path...)
		return
	}
	have := decode[[]string](d.find(path...))
	for _, rule := range rules {
		if !slices.Contains(have, rule) {
			d.push(rule, path...)
		}
	}
}
