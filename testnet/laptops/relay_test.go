//go:build lan && linux

package laptops

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sessionmesh/sessionmesh/internal/base/fault"
	mt "github.com/sessionmesh/sessionmesh/internal/dev/meshtest"
	"github.com/sessionmesh/sessionmesh/internal/sys/home"
	"github.com/sessionmesh/sessionmesh/mesh"
	"github.com/sessionmesh/sessionmesh/testnet"
)

// container adds a host behind a NAT of its own.
func (o office) container(name string, config ...string) *testnet.Host {
	o.t.Helper()
	h := o.host(name, config...)
	o.must(h.GoBehindNAT())
	return h
}

// awaitVia waits until a and b list each other as online through relay. An empty relay means directly.
func (o office) awaitVia(relay string, a, b *testnet.Host) {
	o.t.Helper()
	mt.Eventually(o.t, fmt.Sprintf("%s and %s to be connected via %q", a.Name, b.Name, relay), func() bool {
		return o.await(a, "online", b).Via == relay && o.await(b, "online", a).Via == relay
	})
}

// holds reports whether text is anywhere in the writable memory of a process.
func (o office) holds(pid int, text string) bool {
	o.t.Helper()
	maps, err := os.Open(fmt.Sprintf("/proc/%d/maps", pid))
	o.must(err)
	defer maps.Close()
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	o.must(err)
	defer memory.Close()
	for lines := bufio.NewScanner(maps); lines.Scan(); {
		var start, end int64
		var mode string
		if _, err := fmt.Sscanf(lines.Text(), "%x-%x %s", &start, &end, &mode); err != nil || !strings.HasPrefix(mode, "rw") {
			continue
		}
		region := make([]byte, end-start)
		n, _ := memory.ReadAt(region, start) // a region may have been unmapped since
		if bytes.Contains(region[:n], []byte(text)) {
			return true
		}
	}
	return false
}

func TestTwoContainersTalkThroughTheLaptopWhichCannotRead(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	laptop, one, two := o.host("laptop"), o.container("one"), o.container("two")
	o.pair(laptop, one, two)
	o.awaitVia("laptop", one, two)
	mt.Contains(t, one.Run("machines").Stdout, "online via laptop")
	web, db := o.session(one, "web", "--mission", "v2"), o.session(two, "db", "--mission", "v2")
	word := rand.Text()
	text := strings.Repeat(word+" ", 2000)
	o.talk(web, db, text+"direct")
	o.send(mesh.Delivered, web, "all", text+"to all")
	o.receives(db, text+"to all")
	answer := make(chan testnet.Result, 1)
	go func() { answer <- mt.JSON(web, "ask", "db", "ready?") }()
	mt.OK[mesh.Send](t, db, "reply", o.receives(db, "ready?")[0].ID, text+"yes")
	mt.Contains(t, mt.Value[mesh.Message](t, <-answer).Text, "yes")
	if o.holds(laptop.NodePID(), word) {
		t.Error("the relay's memory holds the text")
	}
	if !o.holds(db.NodePID(), word) {
		t.Error("the search does not find the text in the recipient's memory either")
	}
}

func TestLosingTheRelayLosesNoMail(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	laptop, one, two := o.host("laptop"), o.container("one"), o.container("two")
	o.pair(laptop, one, two)
	web, db := o.session(one, "web"), o.session(two, "db")
	o.talk(web, db, "before")

	o.must(laptop.Node().Signal(syscall.SIGKILL)) // it has no session to restart it
	o.await(one, "unreachable", two)
	mt.Fails(t, fault.Unreachable, web, "send", "db", "refused")
	o.send(mesh.Queued, web, "db", "--queue", "first")
	o.send(mesh.Queued, web, "db", "--queue", "second")
	o.must(laptop.Run("up").Err())
	o.receives(db, "first", "second")

	// The setting also ends the circuits that are open.
	config := home.Dir(laptop.Home).Config()
	o.must(os.WriteFile(config, []byte("[network]\nrelay = false\n"), 0o600))
	o.await(one, "unreachable", two)
	o.must(os.Remove(config))
	o.awaitVia("laptop", one, two)
	o.talk(web, db, "after")
}

func TestWorkComesBackThroughARelayThatIsKilledMidway(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	laptop, one, two := o.host("laptop"), o.container("one", builderProfile), o.container("two", builderProfile)
	o.pair(laptop, one, two)
	o.awaitVia("laptop", one, two)
	tr := o.newTrip(one, two)
	tr.sendOutUnpushedCommits()

	tr.sh(tr.api, "head -c 20000000 /dev/urandom >data && git add data && git commit -qm 'Add data'")
	relayed := func() int {
		sent, err := laptop.Sent()
		o.must(err)
		return sent.To[one.Addr]
	}
	const state = "git for-each-ref; git count-objects -v; git status --porcelain"
	before, started := tr.sh(tr.lead, state), relayed()
	o.must(laptop.Firewall("limit rate over 500 kbytes/second drop"))
	merged := make(chan testnet.Result, 1)
	go func() { merged <- mt.JSON(tr.lead, "merge", "api") }()
	mt.Eventually(t, "the transfer to be under way", func() bool { return relayed() > started+100 })
	o.must(laptop.Node().Signal(syscall.SIGKILL))
	mt.Failure(t, fault.Unreachable, <-merged)
	tr.prints(tr.lead, state, before)
	// The listing names the old circuit until a redial has failed.
	o.await(one, "unreachable", two)

	o.must(laptop.Firewall())
	o.must(laptop.Run("up").Err())
	o.awaitVia("laptop", one, two)
	tr.passOnMergedWork()
	tr.prints(tr.lead, "cksum data", tr.sh(tr.api, "cksum data"))
	tr.rebootFar()
	tr.rebootNear()
	tr.resolveAConflict()
	tr.cleanUp()
}

func TestAnotherRelayAndThenADirectPathTakeOver(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	ana, ben, cy, dee := o.host("ana"), o.host("ben"), o.host("cy"), o.host("dee")
	o.must(o.Cut(ben, cy))
	o.pair(ana, ben, cy)
	o.awaitVia("ana", ben, cy)
	web, db := o.session(ben, "web"), o.session(cy, "db")
	o.talk(web, db, "through ana")

	o.must(ana.Admit(dee.Machine, "dee"))
	o.await(dee, "online", ben, cy)
	o.must(o.Split(ana)) // as when her lid closes: nobody is told
	o.awaitVia("dee", ben, cy)
	o.talk(web, db, "through dee")

	o.must(o.Heal())
	o.awaitVia("", ben, cy)
	o.must(o.Split(ana, dee))
	o.talk(web, db, "directly")
}
