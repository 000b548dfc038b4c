package faults

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"github.com/sessionmesh/sessionmesh/testnet"
)

// A blow is a fault, or the end of one.
type blow struct {
	at   time.Duration
	what string
	deal func() error
}

// torment deals the seed's faults over the run's length, and leaves everything whole. Changing a
// network takes the kernel a while, so signals do not wait for that.
func (r Run) torment(players []*player) error {
	began := time.Now()
	dealAll := func(blows []blow) (err error) {
		slices.SortStableFunc(blows, func(a, b blow) int { return cmp.Compare(a.at, b.at) })
		for _, b := range blows {
			time.Sleep(b.at - time.Since(began))
			err = errors.Join(err, b.deal())
			r.Log("%4.1fs %s", time.Since(began).Seconds(), b.what)
		}
		return err
	}
	signals, network := r.plan(players)
	signalled := make(chan error)
	go func() { signalled <- dealAll(signals) }()
	return errors.Join(dealAll(network), <-signalled)
}

// plan has a track for each kind of fault, so that every run has them all, and they overlap.
func (r Run) plan(players []*player) (signals, network []blow) {
	var blows []blow
	random := rand.New(rand.NewPCG(r.Seed, 2))
	// track fills the run with faults that last up to longest, with pauses of up to pause between them.
	track := func(pause, longest time.Duration, fault func() (what string, deal, undo func() error)) {
		upTo := func(d time.Duration) time.Duration { return time.Duration(random.Float64() * float64(d)) }
		for at := upTo(min(pause, r.Length/2)); at < r.Length; at += upTo(pause) {
			what, deal, undo := fault()
			blows = append(blows, blow{at, what, deal})
			if undo != nil {
				at = min(at+time.Second+upTo(longest-time.Second), r.Length)
				blows = append(blows, blow{at, "end: " + what, undo})
			}
		}
	}
	anyHost := func() *testnet.Host { return r.Hosts[random.IntN(len(r.Hosts))] }
	track(2*time.Second, 0, func() (string, func() error, func() error) {
		p := players[random.IntN(len(players))]
		return "kill the node of " + p.stamp.Name, func() error { return kill(p.NodePID()) }, nil
	})
	track(8*time.Second, 0, func() (string, func() error, func() error) {
		h := anyHost()
		return "kill the machine node of " + h.Name, func() error { return kill(h.NodePID()) }, nil
	})
	track(12*time.Second, 12*time.Second, func() (string, func() error, func() error) {
		h := anyHost()
		return "freeze " + h.Name, func() error { h.Freeze(); return nil }, func() error { h.Thaw(); return nil }
	})
	signals, blows = blows, nil
	track(14*time.Second, 10*time.Second, func() (string, func() error, func() error) {
		side := slices.Compact([]*testnet.Host{anyHost(), anyHost()})
		what := "split off"
		for _, h := range side {
			what += " " + h.Name
		}
		return what, func() error { return r.LAN.Split(side...) }, r.LAN.Heal
	})
	track(12*time.Second, 6*time.Second, func() (string, func() error, func() error) {
		percent := 1 + random.IntN(20)
		return fmt.Sprintf("lose %d%% of packets", percent), func() error { return r.LAN.Lose(percent) }, func() error { return r.LAN.Lose(0) }
	})
	track(40*time.Second, 0, func() (string, func() error, func() error) {
		h := anyHost()
		return "give a new address to " + h.Name, func() error { return h.Move(testnet.Office) }, nil
	})
	return signals, blows
}

// kill spares a node that is still down from the last time, whose pid reads as 0.
func kill(pid int) error {
	if pid == 0 {
		return nil
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); !errors.Is(err, syscall.ESRCH) {
		return err
	}
	return nil
}
