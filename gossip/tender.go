package gossip

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/sessionmesh/sessionmesh/identity"
	"github.com/sessionmesh/sessionmesh/internal/event"
	"github.com/sessionmesh/sessionmesh/internal/p2p"
)

const (
	// redialEvery does not grow, so that an outage of any length heals as fast as a short one.
	redialEvery = 1500 * time.Millisecond
	// pushGap coalesces a burst of changes into one push. The first goes at once.
	pushGap = 25 * time.Millisecond
	// syncTimeout is how long a machine that gossip calls dead has to prove otherwise.
	syncTimeout = 3 * time.Second
	// skewNoise is the change in a measured clock difference that is worth telling the sessions.
	skewNoise = time.Second
)

// A sync exchanges two machines' own lists directly. memberlist also spreads them, but takes seconds.
type syncRequest struct {
	Bundle bundle `json:"bundle"`
	// Have is the number of the receiver's list that the sender holds.
	Have uint64 `json:"have"`
}

type syncResponse struct {
	// Missing asks for the list again, with all of its cards.
	Missing bool `json:"missing,omitempty"`
	// Bundles are lists that the sender is behind on: the receiver's, or even its own.
	Bundles []bundle `json:"bundles,omitempty"`
	Now     int64    `json:"now"`
}

var syncService = p2p.Service[syncRequest, syncResponse]{Name: "/mesh/sync/1", Limit: 8 << 20}

func (n *Node) answerSync(ctx context.Context, peer p2p.Peer, request syncRequest) (syncResponse, error) {
	if !peer.IsMachine() || request.Bundle.List.Signer != peer.Key || ctx.Err() != nil {
		return syncResponse{}, errors.New("not a machine's own list, or closing")
	}
	err := n.lists.learn(request.Bundle)
	response := syncResponse{Missing: errors.Is(err, errMissingCards)}
	if own := n.lists.get(n.host.Key()); own.number > request.Have {
		response.Bundles = append(response.Bundles, own.bundle(nil))
	}
	if theirs := n.lists.get(peer.Key); err == nil && theirs.list.Hash() != request.Bundle.List.Hash() {
		response.Bundles = append(response.Bundles, bundle{List: theirs.list})
	}
	response.Now = time.Now().UnixMilli()
	return response, nil
}

// A tender keeps one other machine connected and up to date, and decides whether it is reachable.
type tender struct {
	*Node
	machine identity.Key
	stop    context.CancelFunc
	// tried and told are guarded by the node's mu.
	tried bool
	told  identity.Hash // the roster that the machine is known to have

	link   uint64
	pushed held
}

func (n *Node) keepTenders(ctx context.Context) {
	for {
		roster, links, own := n.circle.Changed.Next(), n.host.Changed.Next(), n.lists.ownChanged.Next()
		n.mu.Lock()
		for machine, t := range n.tenders {
			if _, member := n.circle.Member(machine); !member {
				t.stop()
				delete(n.tenders, machine)
			}
		}
		for _, m := range n.circle.Others() {
			if n.tenders[m.Machine] == nil {
				tctx, stop := context.WithCancel(ctx)
				t := &tender{Node: n, machine: m.Machine, stop: stop}
				n.tenders[m.Machine] = t
				n.tasks.Go(func() { t.run(tctx) })
			}
		}
		n.mu.Unlock()
		n.stirred.Fire()
		select {
		case <-roster:
		case <-links:
		case <-own:
		case <-ctx.Done():
			return
		}
	}
}

// Settle waits until every other machine has been tried once and each reachable one has this
// machine's roster, or ctx ends. It returns the machines that are not known to have it.
func (n *Node) Settle(ctx context.Context) (behind []identity.Member) {
	n.progress.Until(ctx, func() bool {
		settled := true
		behind = nil
		for _, m := range n.book.Directory().Machines[1:] {
			n.mu.Lock()
			t := n.tenders[m.Machine]
			tried, told := t != nil && t.tried, t != nil && t.told == n.circle.Roster().Digest()
			n.mu.Unlock()
			if !told {
				behind = append(behind, m.Member)
			}
			settled = settled && tried && (told || !m.Reachable())
		}
		return settled
	})
	return behind
}

func (t *tender) run(ctx context.Context) {
	for ctx.Err() == nil {
		stirred := t.stirred.Next()
		if t.upToDate() {
			select {
			case <-stirred:
			case <-ctx.Done():
			}
			continue
		}
		linked := t.host.Link(t.machine) != 0
		err := t.contact(ctx)
		if ctx.Err() != nil {
			return
		}
		t.judge(err)
		if err == nil || linked && t.host.Link(t.machine) == 0 {
			event.Sleep(ctx, pushGap)
			continue
		}
		t.pause(ctx)
	}
}

// pause waits for the next redial, or less if the machine dials in or has a new hint.
func (t *tender) pause(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, redialEvery)
	defer cancel()
	state := func() (uint64, string) {
		t.mu.Lock()
		defer t.mu.Unlock()
		hint := ""
		if hints := t.hints[t.machine]; len(hints) > 0 {
			hint = hints[0].String()
		}
		return t.host.Link(t.machine), hint
	}
	link, hint := state()
	if link != 0 && link != t.link {
		t.link, t.pushed = link, held{}
		return
	}
	t.stirred.Until(ctx, func() bool {
		newLink, newHint := state()
		return newLink != link || newHint != hint
	})
}

func (t *tender) upToDate() bool {
	alive, announced := t.liveness.status(t.machine)
	t.mu.Lock()
	told := t.told
	t.mu.Unlock()
	return alive && t.link != 0 && t.link == t.host.Link(t.machine) && told == t.circle.Roster().Digest() &&
		t.pushed.number == t.lists.get(t.host.Key()).number && announced <= t.lists.get(t.machine).number
}

func (t *tender) contact(ctx context.Context) error {
	if err := t.Connect(ctx, t.machine); err != nil {
		return err
	}
	if digest := t.circle.Roster().Digest(); digest != t.told {
		if err := t.host.Regreet(t.machine); err != nil {
			t.host.Drop(t.machine)
			return err
		}
		t.mu.Lock()
		t.told = digest
		t.mu.Unlock()
	}
	t.link = t.host.Link(t.machine)
	if err := t.sync(ctx); err != nil {
		return err
	}
	// memberlist never takes a machine back by itself.
	if alive, _ := t.liveness.status(t.machine); !alive {
		t.judge(nil)
		return t.liveness.join(ctx, t.machine)
	}
	return nil
}

func (t *tender) sync(ctx context.Context) error {
	own, began := t.lists.get(t.host.Key()), time.Now()
	t.liveness.heard(t.machine)
	request := syncRequest{Bundle: own.bundle(t.pushed.cards), Have: t.lists.get(t.machine).number}
	response, err := p2p.Call(ctx, t.host, t.machine, syncService, request, syncTimeout)
	if t.pushed = (held{}); err != nil {
		return err
	}
	if !response.Missing {
		t.pushed = own
	}
	for _, b := range response.Bundles {
		_ = t.lists.learn(b) // a bad list is the sender's loss
	}
	trip := time.Since(began)
	skew := time.UnixMilli(response.Now).Sub(began.Add(trip / 2))
	if (skew - t.book.page(t.machine).Contact.Skew).Abs() > skewNoise+trip {
		t.book.edit(t.machine, func(p *page) { p.Contact.Skew = skew })
	}
	return nil
}

// judge marks the machine unreachable only when gossip has given it up and it does not answer us
// either. Gossip alone is not enough, since any member can forge its verdicts.
func (t *tender) judge(err error) {
	old := t.book.page(t.machine)
	next := old.Contact
	alive, _ := t.liveness.status(t.machine)
	skew, incompatible := errors.AsType[*p2p.SkewError](err)
	switch {
	case err == nil:
		next.Lost, next.Incompatible = time.Time{}, 0
	case errors.Is(err, errNotJoined):
	case incompatible:
		next.Incompatible = skew.Theirs.Newest
		fallthrough
	case !alive:
		if next.Lost.IsZero() {
			next.Lost = time.Now()
			slog.Info("a machine is unreachable", "machine", t.machine.ID(), "err", err)
		}
	}
	if next != old.Contact || old.version == 0 {
		t.book.edit(t.machine, func(p *page) { p.Contact = next })
	}
	t.mu.Lock()
	t.tried = true
	t.mu.Unlock()
	t.progress.Fire()
}
