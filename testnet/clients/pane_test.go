//go:build clients && linux

package clients_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A pane is a terminal with a client in it.
type pane struct {
	l    *laptop
	name string
}

// open starts a command in a new terminal.
func (l *laptop) open(command ...string) *pane {
	l.t.Helper()
	p := &pane{l, fmt.Sprintf("%s-%d", filepath.Base(command[0]), len(l.panes))}
	l.panes = append(l.panes, p)
	p.tmux(slices.Concat([]string{"new-session", "-d", "-x", "160", "-y", "50", "-s", p.name, "env"}, command,
		[]string{";", "set", "-g", "remain-on-exit", "on"})...)
	return p
}

func (p *pane) tmux(arg ...string) string {
	p.l.t.Helper()
	return p.l.run("tmux", append([]string{"-L", "test"}, arg...)...)
}

func (p *pane) screen() string { return p.tmux("capture-pane", "-p", "-J", "-t", p.name) }

// await waits until the screen shows text.
func (p *pane) await(text string) *pane {
	p.l.t.Helper()
	eventually(p.l.t, fmt.Sprintf("%s shows %q", p.name, text), func() bool { return strings.Contains(p.screen(), text) })
	return p
}

// press sends keys by their tmux names.
func (p *pane) press(keys ...string) { p.tmux(append([]string{"send-keys", "-t", p.name}, keys...)...) }

// keyWait is how long a key gets to show its effect. The clients drop keys that come just after a
// menu has opened, but one that is repeated too soon would count twice.
const keyWait = 5 * time.Second

// pressUntil repeats keys that a client may drop, or want twice, until they have their effect.
func (p *pane) pressUntil(what string, done func() bool, keys ...string) {
	p.l.t.Helper()
	var pressed time.Time
	eventually(p.l.t, what, func() bool {
		if done() {
			return true
		}
		if time.Since(pressed) > keyWait {
			p.press(keys...)
			pressed = time.Now()
		}
		return false
	})
}

// markWait is how long the mark must stay on an option before Enter is pressed. Claude Code moves it back to
// the first option soon after a menu opens, and an Enter would then pick that one.
const markWait = 2 * time.Second

// choose picks an option of a menu. Only the menu's closing shows that the choice was taken.
func (p *pane) choose(option string) {
	p.l.t.Helper()
	line := regexp.MustCompile(`(?m)^ *([❯›]?)[ .\d]*` + regexp.QuoteMeta(option))
	eventually(p.l.t, fmt.Sprintf("%s offers %q", p.name, option), func() bool { return line.MatchString(p.screen()) })
	pressed, unmarked := map[string]time.Time{}, time.Now()
	eventually(p.l.t, fmt.Sprintf("%s takes %q", p.name, option), func() bool {
		match := line.FindStringSubmatch(p.screen())
		if match == nil {
			return true
		}
		key := "Enter"
		if match[1] == "" {
			key, unmarked = "Down", time.Now()
		}
		if time.Since(pressed[key]) > keyWait && (key == "Down" || time.Since(unmarked) > markWait) {
			p.press(key)
			pressed[key] = time.Now()
		}
		return false
	})
}

// draft types text without sending it.
func (p *pane) draft(text string) {
	p.l.t.Helper()
	before := strings.Count(p.screen(), text)
	p.press("-l", text)
	eventually(p.l.t, fmt.Sprintf("%s echoes %q", p.name, text), func() bool { return strings.Count(p.screen(), text) > before })
}

// pasteWindow outlasts the time in which the clients take an Enter for part of a paste.
const pasteWindow = 400 * time.Millisecond

// enter types a line and sends it.
func (p *pane) enter(line string) {
	p.l.t.Helper()
	p.draft(line)
	time.Sleep(pasteWindow)
	p.press("Enter")
}

// prompt sends a prompt and returns the request that carried it to the model. On a busy machine, Qwen Code may
// drop the Enter and keep the draft.
func (p *pane) prompt(text string) request {
	p.l.t.Helper()
	before := len(p.l.model.sent(text))
	p.draft(text)
	time.Sleep(pasteWindow)
	p.pressUntil(fmt.Sprintf("the model is sent %q", text), func() bool { return len(p.l.model.sent(text)) > before }, "Enter")
	return p.l.model.sent(text)[before]
}

// greet gives a client its first prompt, and returns the name that the model is told, once the turn is over.
func (p *pane) greet() (name string) {
	p.l.t.Helper()
	hello := p.prompt("hello from " + p.name)
	name = nameIn(hello.Latest)
	// A listing may still show the idle state from before the prompt.
	eventually(p.l.t, name+" has ended its turn", func() bool {
		return !p.l.session(name, "idle").Since.Before(hello.At.Truncate(time.Millisecond))
	})
	return name
}

func nameIn(text string) string {
	if match := regexp.MustCompile(`\[mesh\] You are (\S+) on the machine`).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return "(no introduction)"
}

// claude opens Claude Code under a name, and waits until it is on the mesh and takes input.
func (l *laptop) claude(name string, flags ...string) *pane {
	l.t.Helper()
	p := l.open(append([]string{"claude", "--name", name}, flags...)...).await("❯")
	l.session(name, "idle")
	return p
}

// claudeWithTools also waits for mesh's MCP server, because Claude Code takes prompts before that has started.
func (l *laptop) claudeWithTools(name string, flags ...string) *pane {
	l.t.Helper()
	p := l.claude(name, flags...)
	p.enter("/mcp")
	connected := regexp.MustCompile(`mesh.*\d+ tools`)
	eventually(l.t, "mesh's server is connected", func() bool { return connected.MatchString(p.screen()) })
	p.pressUntil("the list is closed", func() bool { return !strings.Contains(p.screen(), "Esc to close") }, "Escape")
	return p
}

// codex opens Codex, which joins the mesh at its first prompt.
func (l *laptop) codex(flags ...string) *pane {
	l.t.Helper()
	return l.trust(l.open(append([]string{"codex"}, flags...)...))
}

// trust lets a Codex that is starting run mesh's hooks, as its user would.
func (l *laptop) trust(p *pane) *pane {
	l.t.Helper()
	if !l.trusted {
		p.choose("Trust all")
		l.trusted = true
	}
	return p.await("Ask Codex")
}

func (l *laptop) gemini(flags ...string) *pane {
	l.t.Helper()
	return l.open(append([]string{"gemini"}, flags...)...).await("Type your message")
}

func (l *laptop) opencode(flags ...string) *pane {
	l.t.Helper()
	return l.open(append([]string{"opencode"}, flags...)...).await("Ask anything")
}
