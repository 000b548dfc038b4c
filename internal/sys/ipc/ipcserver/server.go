// Package ipcserver answers the calls of package ipc. It is separate so that callers do not link net/http, whose
// initialisation every hook would wait for.
package ipcserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sessionmesh/sessionmesh/internal/base/fault"
	"github.com/sessionmesh/sessionmesh/internal/sys/ipc"
	"github.com/sessionmesh/sessionmesh/internal/sys/proc"
)

// maxRequest fits the longest message text even if JSON escapes every byte of it.
const maxRequest = 4 << 20

// A Server answers calls on one socket.
type Server struct {
	// Anchor, if set, is where the callers' ancestries end. A session's node needs nothing above its own anchor, and
	// each ancestor takes time to look up.
	Anchor proc.ID

	mux  http.ServeMux
	http http.Server

	calls    atomic.Int64
	lastCall atomic.Pointer[time.Time]
}

// Idle returns for how long no call has been in progress.
func (s *Server) Idle() time.Duration {
	if s.calls.Load() > 0 {
		return 0
	}
	return time.Since(*s.lastCall.Load())
}

type ancestryKey struct{}

// Handle registers the function that answers route for the callers that access allows.
func Handle[Request, Result any](s *Server, route ipc.Route[Request], access ipc.Access, answer func(context.Context, ipc.Caller, Request) (Result, error)) {
	s.mux.HandleFunc("POST /v1/"+string(route), func(w http.ResponseWriter, r *http.Request) {
		proc.GrowStack()
		w.Header()["Date"], w.Header()["Content-Type"] = nil, nil // net/http would work both out, and no client reads them
		s.calls.Add(1)
		defer func() {
			s.lastCall.Store(new(time.Now()))
			s.calls.Add(-1)
		}()
		var request Request
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest)).Decode(&request); err != nil {
			fail(w, fault.New(fault.Usage, "cannot read the request: %v", err).Try("use the same version of mesh as the node"))
			return
		}
		ancestry, err := r.Context().Value(ancestryKey{}).(func() ([]proc.ID, error))()
		if err != nil {
			fail(w, fault.New(fault.Forbidden, "cannot tell which process is calling: %v", err).
				Try("%s", cmp.Or(fault.LimitHint(err), "call mesh from outside the sandbox or container, for example through its MCP server")))
			return
		}
		caller := ipc.NewCaller(ancestry, r.Header.Get)
		var result Result
		err = access(caller)
		if err == nil {
			result, err = answer(r.Context(), caller, request)
		}
		switch {
		case err == nil:
			respond(w, r, result)
		case r.Context().Err() != nil:
			// The node is shutting down. Dropping the connection makes the client retry with the next node.
			panic(http.ErrAbortHandler)
		default:
			fail(w, err)
		}
	})
}

func pong(context.Context, ipc.Caller, ipc.None) (ipc.None, error) { return ipc.None{}, nil }

func fail(w http.ResponseWriter, err error) {
	w.WriteHeader(http.StatusConflict)
	_ = json.NewEncoder(w).Encode(fault.From(err))
}

// Serve listens at path and answers in the background. Calls that wait end with ctx. The caller must own the
// lock of the socket's folder, because Serve replaces any socket that is already there.
func (s *Server) Serve(ctx context.Context, path string) error {
	listener, err := ipc.Listen(path)
	if err != nil {
		return fault.Disk(err)
	}
	s.lastCall.Store(new(time.Now()))
	Handle(s, ipc.Ping, ipc.SameUser, pong)
	s.http.Handler = &s.mux
	s.http.BaseContext = func(net.Listener) context.Context { return ctx }
	s.http.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		lookUp := sync.OnceValues(func() ([]proc.ID, error) { return ipc.PeerAncestry(conn, s.Anchor) })
		go func() { _, _ = lookUp() }() // while the caller encodes its request
		return context.WithValue(ctx, ancestryKey{}, lookUp)
	}
	go func() { _ = s.http.Serve(listener) }()
	return nil
}

// drainWait lets answers that are ready reach their callers before the socket closes.
const drainWait = time.Second

// Close stops listening and waits briefly for calls in progress.
func (s *Server) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), drainWait)
	defer cancel()
	return errors.Join(s.http.Shutdown(ctx), s.http.Close())
}
