//go:build clients && linux

package clients_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sessionmesh/sessionmesh/internal/agents/wake"
	mt "github.com/sessionmesh/sessionmesh/internal/dev/meshtest"
	"github.com/sessionmesh/sessionmesh/mesh"
	"github.com/sessionmesh/sessionmesh/testnet"
)

// A terminalClient is what the shared tests must know of a client.
type terminalClient struct {
	name string
	// flags let the tests' tools run, where no setting can.
	flags []string
	// ready is on its screen once it takes input.
	ready string
	// clear is its command for a new conversation.
	clear string
	// subagent is the call that gives subagentTask to a subagent, if it has any.
	subagent reply
	// readsKey, for a client that setup forbids to read keys, returns the call that tries it.
	readsKey func(path string) reply
	// warningStays says that a lane warning remains on its screen after the tool has run.
	warningStays bool

	// The rest is what docs/clients.md says of it.
	joinsAtLaunch, promptsOff, asks bool
	wake                            string
}

const subagentTask = "survey the shop"

var terminalClients = []terminalClient{
	{
		name: "copilot", flags: []string{"--allow-tool=shell,write,mesh"}, ready: "/ commands", clear: "/clear", warningStays: true,
		subagent:      reply{builtin: "task", args: args{"agent_type": "general-purpose", "name": "survey", "description": "a survey", "prompt": subagentTask}},
		joinsAtLaunch: true, asks: true, wake: "plugin",
	},
	{
		name: "qwen", ready: "Type your message", clear: "/clear",
		subagent:      reply{builtin: "agent", args: args{"subagent_type": "general-purpose", "description": "a survey", "prompt": subagentTask, "run_in_background": false}},
		readsKey:      func(path string) reply { return reply{builtin: "read_file", args: args{"file_path": path}} },
		joinsAtLaunch: true, asks: true, wake: "socket",
	},
	{name: "pi", ready: "mesh.js", clear: "/new", warningStays: true, joinsAtLaunch: true, promptsOff: true, asks: true, wake: "plugin"},
	{
		name: "kilo", ready: "Ask anything", clear: "/new",
		subagent: reply{builtin: "task", args: args{"subagent_type": "general", "description": "a survey", "prompt": subagentTask}},
		readsKey: func(path string) reply { return reply{builtin: "read", args: args{"filePath": path}} },
		wake:     "plugin",
	},
	{
		name: "cline", ready: "What can I do for you", clear: "/clear",
		subagent:   reply{builtin: "spawn_agent", args: args{"systemPrompt": "You are a surveyor.", "task": subagentTask}},
		promptsOff: true, wake: "plugin",
	},
}

func terminalClientNamed(name string) terminalClient {
	return terminalClients[slices.IndexFunc(terminalClients, func(c terminalClient) bool { return c.name == name })]
}

// start opens one of terminalClients, under the command in front if there is one.
func (l *laptop) start(client string, front ...string) *pane {
	l.t.Helper()
	c := terminalClientNamed(client)
	return l.open(slices.Concat(front, []string{client}, c.flags)...).await(c.ready)
}

// sessionsOf waits until there are n live sessions of a client, and returns them.
func (l *laptop) sessionsOf(client string, n int) (found []mesh.Session) {
	l.t.Helper()
	eventually(l.t, client+" has its sessions", func() bool {
		found = nil
		for _, s := range mt.OK[[]mesh.Session](l.t, l, "list") {
			if s.Agent == client {
				found = append(found, s)
			}
		}
		return len(found) == n
	})
	return found
}

// awaitTurn waits until the model is sent text, and the session has then finished its turn.
func (l *laptop) awaitTurn(name, text string) request {
	l.t.Helper()
	r := l.model.await(text)
	l.session(name, "idle")
	return r
}

// Starting a client is the slow part, so each is started once and taken through everything.
func TestAClientJoinsWorksAndKeepsTheRules(t *testing.T) {
	t.Parallel()
	for _, c := range terminalClients {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			l := newLaptop(t, c.name)
			config, err := os.ReadFile(l.path(".mesh/config.toml"))
			must(t, err)
			l.file(".mesh/config.toml", string(config)+"[lanes]\nconfirm = true\n")
			colleague := l.addColleague()
			p := l.start(c.name)
			if c.joinsAtLaunch {
				l.sessionsOf(c.name, 1)
			}
			l.model.on("who are you", shell("echo my name is $(mesh whoami --json | grep -o '\"name\": *\"[^\"]*')"))
			name := nameIn(p.prompt("who are you").All)
			mt.Contains(t, l.awaitTurn(name, "my name is").Latest, name)
			s := l.sessionsOf(c.name, 1)[0]
			if s.Name != name || s.Wake != c.wake {
				t.Fatalf("%s is listed as %+v", name, s)
			}

			l.answersBehindADraft(p, name)
			l.getsMailDuringATurn(p, name)
			l.isWarnedOfALane(p, name)
			if c.warningStays {
				p.await("It affects api (api/auth.go)")
			}

			p.startAfresh(c.clear, "build the login", c.ready)
			if again := p.prompt(" with a clean slate"); nameIn(again.All) != name || strings.Contains(again.All, "build the login") {
				t.Errorf("after %s, %s is %s", c.clear, name, nameIn(again.All))
			}
			l.session(name, "idle")
			l.send(name, "after the clear")
			mt.Contains(t, l.model.await("| after the clear").All, "start afresh")
			l.sessionsOf(c.name, 1)

			l.keepsTheRules(p, name, c, colleague)
		})
	}
}

// startAfresh gives the command for a new conversation, waits until the screen shows ready and no longer old, and
// drafts "start afresh". A client drops keys until its new conversation is ready. Cline clears the screen first and
// replaces its input box later, which moves the cursor to the start of a draft.
func (p *pane) startAfresh(command, old, ready string) {
	p.l.t.Helper()
	p.enter(command)
	eventually(p.l.t, "the screen is cleared", func() bool { return !strings.Contains(p.screen(), old) })
	p.await(ready)
	p.pressUntil("the draft is echoed", func() bool { return strings.Contains(p.screen(), "start afresh") }, "-l", "start afresh")
}

// answersBehindADraft wakes a session with a question, which its model answers only when it is reminded.
func (l *laptop) answersBehindADraft(p *pane, name string) {
	const draft = "half a thought"
	p.draft(draft)
	l.model.on("Still unanswered", answerQuestion("port 8080"))
	mt.Contains(l.t, l.run("mesh", "ask", name, "which port?", "--timeout", patience.String()), "port 8080")
	mt.Contains(l.t, l.model.await("| which port?").All, wake.Line(1))
	l.session(name, "idle")
	p.await(draft)
	if len(l.model.sent(draft)) > 0 {
		l.t.Error("the draft was sent")
	}
	p.press("-N", "14", "BSpace")
}

// answerQuestion replies to the question that the model has just been shown, or reminded of.
func answerQuestion(text string) step {
	return func(_ context.Context, r request) reply {
		_, rest, _ := strings.Cut(r.Latest, "question ")
		id, _, _ := strings.Cut(rest, " ")
		return reply{tool: "reply", args: args{"message_id": id, "text": text}}
	}
}

func (l *laptop) getsMailDuringATurn(p *pane, name string) {
	mailThen := func(text string, next reply) step {
		return func(context.Context, request) reply {
			l.Exec(testnet.Command{Args: []string{"send", name, text}})
			return next
		}
	}
	l.send(name, "at a prompt", "--quiet")
	l.model.on("work for a while", mailThen("between tools", reply{shell: "echo step one"}), mailThen("at the end", reply{say: "that is all"}))
	mt.Contains(l.t, p.prompt("work for a while").Latest, "| at a prompt")
	mt.Contains(l.t, l.model.await("| between tools").Latest, "step one")
	l.awaitTurn(name, "| at the end")
}

func (l *laptop) isWarnedOfALane(p *pane, name string) {
	l.file("shop/api/auth.go", "package api\n")
	peer := l.open("mesh", "run", "--name", "api", "--", "sh", "-c",
		"mesh declare --intent 'rotate tokens' api && mesh inbox --wait 10m; sleep 600").await("rotate tokens")
	l.model.on("build the login", write(l.path("shop/api/login.go"), "package login\n"), shell("cd api && sed -i s/api/auth/ auth.go"))
	p.prompt("build the login")
	for file, content := range map[string]string{"api/login.go": "package login\n", "api/auth.go": "package auth\n"} {
		mt.Contains(l.t, l.model.await(`- api, in this checkout, intent "rotate tokens": `+file).Latest, "[mesh] Lane warning")
		if got, err := os.ReadFile(l.path("shop/" + file)); string(got) != content {
			l.t.Errorf("%s holds %q (%v)", file, got, err)
		}
	}
	peer.await("is changing api/login.go in your lane")
	l.session(name, "idle")
}
