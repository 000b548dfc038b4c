//go:build clients && linux

package clients_test

import (
	"testing"

	mt "github.com/sessionmesh/sessionmesh/internal/meshtest"
	"github.com/sessionmesh/sessionmesh/mesh"
)

func TestGeminiGetsMailAtItsNextTurn(t *testing.T) {
	l := newLaptop(t, "gemini")
	p := l.gemini()
	name := p.greet()
	sent := l.send(name, "for your next turn")
	mt.Contains(t, sent.Recipients[0].Note, "next turn", "no way to be woken")
	l.model.on("go on now", tool("reply", args{"message_id": sent.ID, "text": "seen"}))
	mt.Contains(t, p.prompt("go on now").News, "| for your next turn")
	if m := mt.Mail(t, l, 1)[0]; m.Text != "seen" || m.From.Name != name {
		t.Errorf("the reply is %+v", m)
	}
}

func TestOpencodeWakes(t *testing.T) {
	l := newLaptop(t, "opencode")
	name := l.opencode().greet()
	l.wakes(name, "good morning")
	// It says nothing at first, and answers when it is reminded.
	l.model.on("Still unanswered", answer("port 8080"))
	if m := mt.OK[mesh.Message](t, l, "ask", name, "which port?"); m.Text != "port 8080" || m.From.Name != name {
		t.Errorf("the answer is %+v", m)
	}
}
