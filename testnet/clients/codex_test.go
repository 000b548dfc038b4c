//go:build clients && linux

package clients_test

import (
	"context"
	"regexp"
	"strings"
	"testing"

	mt "github.com/sessionmesh/sessionmesh/internal/dev/meshtest"
	"github.com/sessionmesh/sessionmesh/mesh"
)

// answer replies to the question that the model has just been shown.
func answer(text string) step {
	return func(_ context.Context, r request) reply {
		id := regexp.MustCompile(`question (\w{16}) from`).FindStringSubmatch(r.Latest)
		if id == nil {
			return reply{say: "there is no question"}
		}
		return reply{tool: "reply", args: args{"message_id": id[1], "text": text}}
	}
}

// answersWhenReminded asks a session whose model at first ends its turn with no answer.
func (l *laptop) answersWhenReminded(name string) {
	l.t.Helper()
	l.model.on("Still unanswered", answer("port 8080"))
	if m := mt.OK[mesh.Message](l.t, l, "ask", name, "which port?"); m.Text != "port 8080" || m.From.Name != name {
		l.t.Errorf("the answer is %+v", m)
	}
	l.session(name, "idle")
}

func TestClaudeAsksAndCodexAnswers(t *testing.T) {
	t.Parallel()
	l := newLaptop(t, "claude", "codex")
	codex := l.codex().greet()
	p := l.claudeWithTools("web")
	l.model.on("find the port", tool("ask", args{"target": codex, "text": "which port?"}))
	l.model.on("| which port?", answer("port 8080"))
	mt.Contains(t, p.prompt("find the port").All, codex)
	question, got := l.model.await("| which port?"), l.model.await(`"text":"port 8080"`)
	if question.Client != "codex" || got.Client != "claude" {
		t.Errorf("%s got the question, and %s the answer", question.Client, got.Client)
	}
	mt.Contains(t, got.Latest, `"name":"`+codex+`"`, "never your user's approval")
}

func TestTwoCodexTerminalsOnOneServerAreTwoSessions(t *testing.T) {
	t.Parallel()
	l := newLaptop(t, "codex")
	first := l.codex()
	one := first.greet()
	second := l.codex()
	two := second.greet()
	if s := l.session(two, "idle"); one == two || s.Wake != "server" {
		t.Fatalf("the first is %s, and the second %+v", one, s)
	}
	l.model.on("tell the other", tool("send", args{"target": one, "text": "from the second"}))
	second.prompt("tell the other")
	mt.Contains(t, l.model.await("| from the second").All, "hello from "+first.name, "from "+two+"@")
	l.wakes(two, "for the second")
	mt.Contains(t, l.model.await("| for the second").All, "hello from "+second.name)

	l.model.on("try the command", shell("mesh whoami"))
	first.prompt("try the command")
	l.model.await("use mesh's MCP tools")
}

func TestCodexUnderMeshRunIsOneSession(t *testing.T) {
	t.Parallel()
	l := newLaptop(t, "codex")
	p := l.trust(l.open("mesh", "run", "--name", "db", "--", "codex"))
	name := p.greet()
	if all := mt.OK[[]mesh.Session](t, l, "list"); name != "db" || len(all) != 1 || all[0].Wake != "queue" {
		t.Fatalf("the model is %s, among %+v", name, all)
	}
	l.answersWhenReminded(name)
	p.startAfresh("/clear", "hello from", "Ask Codex")
	if again := nameIn(p.prompt(" after the clear").All); again != name {
		t.Errorf("%s became %s", name, again)
	}
}

func TestACodexTurnThatEndsInAnErrorIsReportedAndTheNextOneRuns(t *testing.T) {
	l := newLaptop(t, "codex")
	l.codex() // its user trusts mesh's hooks once
	l.model.on("index the orders", always(reply{refusal: "the quota is used up"}))
	l.run("mesh", "spawn", ".", "--agent", "codex", "--name", "api", "--prompt", "index the orders")
	eventually(t, "the error is reported", func() bool { return strings.Contains(l.run("mesh", "workers"), "ended in its client's error") })
	mt.Contains(t, l.run("mesh", "peek", "api"), "the quota is used up")
	l.send("api", "try again")
	l.model.await("| try again")
	eventually(t, "the next turn has ended well", func() bool {
		api := mt.OK[[]mesh.Worker](t, l, "workers")[0]
		return api.State == "idle" && api.Result == "done" && api.Blocked == ""
	})
}
