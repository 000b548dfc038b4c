package delivery

import (
	"context"
	"testing"

	"github.com/sessionmesh/sessionmesh/internal/base/fault"
	"github.com/sessionmesh/sessionmesh/internal/dev/meshtest"
	"github.com/sessionmesh/sessionmesh/mesh"
)

func TestAMessageBehindAnUnconfirmedOneFailsAsUnreachable(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	a, b := s.session("a"), s.session("b")
	cut(a, DeliveryError{Code: fault.Unconfirmed, MayHaveArrived: true})
	a.send("in doubt", sendOptions{}, b)
	id, statuses := a.send("never tried", sendOptions{}, b)
	want(t, statuses, mesh.Failed)
	sent, err := a.receiver.Box.Sent(id)
	meshtest.Must(t, err)
	want(t, []fault.Code{sent[0].Recipients[0].Code}, fault.Unreachable)
}

func TestQueuedMailStaysQueuedThroughAStopDuringItsFirstDial(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	a, b := s.session("a"), s.session("b")
	cut(a, DeliveryError{Code: fault.Unreachable})
	id, statuses := a.send("never left", sendOptions{durable: true}, b)
	want(t, statuses, mesh.Queued)

	dialling := make(chan struct{})
	a.router = routerFunc(func(ctx context.Context, _ Parcel) Answer {
		close(dialling)
		<-ctx.Done()
		return Answer{Error: &DeliveryError{Code: fault.Unreachable}}
	})
	a.reopen()
	<-dialling
	a.outbox.Close()
	sent, err := a.receiver.Box.Sent(id)
	meshtest.Must(t, err)
	want(t, []mesh.Status{sent[0].Recipients[0].Status}, mesh.Queued)
}
