// Package conn finds the node that a process should talk to, and starts it if need be. Every
// client goes through it: the Go package, the CLI, hooks and MCP.
package conn

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/sessionmesh/sessionmesh/internal/base/fault"
	"github.com/sessionmesh/sessionmesh/internal/base/notify"
	"github.com/sessionmesh/sessionmesh/internal/client/caller"
	"github.com/sessionmesh/sessionmesh/internal/sys/home"
	"github.com/sessionmesh/sessionmesh/internal/sys/ipc"
	"github.com/sessionmesh/sessionmesh/internal/sys/proc"
)

const (
	// restartWait is how long a call waits for a node that is being restarted.
	restartWait = 10 * time.Second
	retryEvery  = 20 * time.Millisecond
	// minTries keeps a pause of the whole machine, in which no node could start, from using up that wait.
	minTries = 100
)

// A Conn is one process's way to the nodes of a home.
type Conn struct {
	Home   home.Dir
	Binary string

	claims   ipc.Claims
	ancestry func() ([]proc.ID, error)

	mu      sync.Mutex
	clients map[home.Folder]*ipc.Client
}

// Open prepares to call the nodes of dir; see [home.Find]. binary is the mesh program, by default the
// one on PATH. clientSession, by default from the environment, is the agent client's own session id.
func Open(dir, binary, clientSession string) (*Conn, error) {
	found, err := home.Find(dir)
	if err != nil {
		return nil, err
	}
	return &Conn{
		Home: found, Binary: cmp.Or(binary, "mesh"), clients: map[home.Folder]*ipc.Client{},
		claims: ipc.Claims{
			Session:       os.Getenv("MESH_SESSION"),
			ClientSession: cmp.Or(clientSession, proc.ClientSessionID()),
			MarkedClient:  proc.MarkedClient(),
		},
		ancestry: sync.OnceValues(func() ([]proc.ID, error) { return proc.Ancestry(os.Getpid()) }),
	}, nil
}

// Self returns this process as a node will see it.
func (c *Conn) Self() (ipc.Caller, error) {
	ancestry, err := c.ancestry()
	return ipc.Caller{Claims: c.claims, Ancestry: ancestry}, err
}

// Session returns the id of this process's session, or "" for a terminal. It only chooses a socket:
// the node works the same out for itself.
func (c *Conn) Session() (string, error) {
	self, err := c.Self()
	if err != nil {
		return "", err
	}
	return caller.SessionOf(c.Home, self)
}

// Close drops the connections.
func (c *Conn) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, client := range c.clients {
		client.Close()
	}
}

func (c *Conn) client(folder home.Folder) *ipc.Client {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.clients[folder] == nil {
		c.clients[folder] = ipc.NewClient(folder.Socket(), c.claims)
	}
	return c.clients[folder]
}

// CallIfRunning calls a folder's node once. It starts no node, and waits for none.
func CallIfRunning[Result, Request any](ctx context.Context, c *Conn, folder home.Folder, route ipc.Route[Request], request Request) (Result, error) {
	return ipc.Call[Result](ctx, c.client(folder), route, request)
}

// Call calls this process's own node: its session's, or for a terminal the machine node. If the node
// dies during the call, the call is made again, so it must be safe to repeat.
func Call[Result, Request any](ctx context.Context, c *Conn, route ipc.Route[Request], request Request) (Result, error) {
	return CallEach[Result](ctx, c, route, func(bool) Request { return request })
}

// CallEach is like [Call], with a request made anew for each try. again says that an earlier try may
// have been carried out.
func CallEach[Result, Request any](ctx context.Context, c *Conn, route ipc.Route[Request], request func(again bool) Request) (Result, error) {
	var id string
	return call[Result](ctx, c, route, request, func() (home.Folder, error) {
		now, err := c.Session()
		if id != "" && now != id { // it must not go on as the terminal
			return "", fault.New(fault.NotRunning, "this session has ended").Try("start the agent again")
		}
		if id = now; id == "" {
			return c.Home.Machine(), err
		}
		return c.Home.Session(id), err
	})
}

// CallToSend is like [CallEach], for a call that sends mail. If the node dies during it and does not
// come back, the mail may be on its way all the same, and the error says so.
func CallToSend[Result, Request any](ctx context.Context, c *Conn, route ipc.Route[Request], request func(again bool) Request) (Result, error) {
	result, err := CallEach[Result](ctx, c, route, request)
	if lost, ok := errors.AsType[interrupted](err); ok {
		return result, fault.New(fault.Unconfirmed, "it may have been sent, but mesh's node did not say so: %s", fault.From(lost.error).Message).
			Try("do not send it again before you have looked at: mesh sent. If it is not listed there, it most likely did not arrive")
	}
	return result, err
}

// interrupted marks the error of a call that a node may have carried out before it died.
type interrupted struct{ error }

func (i interrupted) Unwrap() error { return i.error }

// CallMachine calls the machine node, whoever this process is.
func CallMachine[Result, Request any](ctx context.Context, c *Conn, route ipc.Route[Request], request Request) (Result, error) {
	return call[Result](ctx, c, route, func(bool) Request { return request }, func() (home.Folder, error) { return c.Home.Machine(), nil })
}

func call[Result, Request any](ctx context.Context, c *Conn, route ipc.Route[Request], request func(bool) Request, find func() (home.Folder, error)) (result Result, err error) {
	defer observed(ctx, string(route))()
	var giveUp time.Time
	again, answered, breaks := false, false, 0
	defer func() {
		if err != nil && again && !answered && ctx.Err() == nil {
			err = interrupted{err}
		}
	}()
	folder, err := find()
	if err != nil {
		return result, err
	}
	watch, stop := watched(ctx, c.Home, folder)
	defer stop()
	for tries := 1; ; tries++ {
		result, err = ipc.Call[Result](watch, c.client(folder), route, request(again))
		broken := errors.Is(err, ipc.ErrBroken)
		switch {
		case err != nil && errors.Is(context.Cause(watch), errSilent):
			again = true
			return result, silentError(folder)
		case !broken && !errors.Is(err, ipc.ErrNoNode):
			answered = true
			return result, err
		case ctx.Err() != nil:
			return result, ctx.Err()
		case fault.LimitHint(err) != "":
			return result, fault.New(fault.NotRunning, "cannot open mesh's socket: %v", err).Try("%s", fault.LimitHint(err))
		case errors.Is(err, os.ErrPermission):
			return result, fault.New(fault.Forbidden, "cannot open mesh's socket: %v", err).
				Try("inside an agent's sandbox, use mesh's MCP tools instead of its commands")
		}
		first := giveUp.IsZero()
		if first || broken {
			giveUp = time.Now().Add(restartWait)
		}
		if broken {
			again, breaks = true, breaks+1
		}
		if time.Now().After(giveUp) && tries >= minTries || breaks > maxBreaks {
			return result, fault.New(fault.NotRunning, "mesh's node does not stay up: %v", err).Try("see why in %s", folder.Log())
		}
		// The machine node restarts session nodes, so it is the one to start in either case.
		if err := StartMachine(ctx, c.Home, c.Binary); fault.Is(err, fault.Internal) && breaks < maxBreaks {
			breaks += maxBreaks / 4 // it died as it started, which may not happen again
		} else if err != nil {
			return result, err
		}
		if !first {
			notify.Sleep(ctx, retryEvery)
		}
		if folder, err = find(); err != nil {
			return result, err
		}
	}
}

// maxBreaks keeps a call that crashes its node from being repeated for ever.
const maxBreaks = 20
