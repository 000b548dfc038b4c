package session

import (
	"context"
	"log/slog"
	"slices"

	"github.com/sessionmesh/sessionmesh/gossip"
	"github.com/sessionmesh/sessionmesh/internal/lanes"
	"github.com/sessionmesh/sessionmesh/internal/repo"
)

// unsettle has the edited files checked against git soon.
func (l *lane) unsettle() {
	l.unsettled.Store(true)
	l.changed.Fire()
}

// keepSettling takes committed files out of the lane, off the path of any hook. While the session is
// idle, any news of a peer is the cue to see whether HEAD has moved.
func (n *node) keepSettling(ctx context.Context) {
	for ctx.Err() == nil {
		own, news := n.lane.changed.Next(), n.book.Changed.Next()
		card := n.card()
		if n.lane.unsettled.Swap(false) || len(card.Edited) > 0 && repo.Find(card.Root).Head().Commit != card.Base {
			n.settle(ctx)
		}
		if len(card.Edited) == 0 {
			news = nil
		}
		select {
		case <-own:
		case <-news:
		case <-ctx.Done():
		}
	}
}

func (n *node) settle(ctx context.Context) {
	edits, was := n.lane.edits.Load(), n.card()
	checkout := repo.Find(was.Root)
	head, project := checkout.Head(), was.Project
	if was.Base == "" && head.Commit != "" { // the repository has got its first commit
		project = checkout.Project()
	}
	gone := lanes.Settled(ctx, was.Root, was.Edited)
	if err := n.edit(func(card *gossip.Card) {
		if card.Root != was.Root || n.lane.edits.Load() != edits {
			n.lane.unsettle()
			return
		}
		card.Base, card.Project = head.Commit, project
		card.Edited = slices.DeleteFunc(slices.Clone(card.Edited), func(file string) bool { return slices.Contains(gone, file) })
	}); err != nil {
		slog.Warn("committed files stay in the lane", "err", err)
	}
}
