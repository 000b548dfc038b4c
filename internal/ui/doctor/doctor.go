// Package doctor looks for the lasting problems that keep mesh from working. Each is a named
// condition, and comes with its fix.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/sessionmesh/sessionmesh/internal/base/fault"
	"github.com/sessionmesh/sessionmesh/internal/client/conn"
	"github.com/sessionmesh/sessionmesh/internal/sys/config"
	"github.com/sessionmesh/sessionmesh/internal/sys/home"
	"github.com/sessionmesh/sessionmesh/mesh"
)

// Status is the result of checking a condition.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Warning Status = "warning" // mesh works, though perhaps not as the user expects
	Failed  Status = "failed"
	Skipped Status = "skipped" // it cannot be checked until another condition is fixed
)

// A Condition is one finding.
type Condition struct {
	// Name identifies the condition. Scripts rely on it, so it must not change.
	Name string `json:"name"`
	// About is the client, session or machine that was checked, where there can be several.
	About  string `json:"about,omitempty"`
	Status Status `json:"status"`
	// Detail and Fix may hold a peer's text.
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// A subject is a condition's name, and what it is about.
type subject struct{ name, about string }

func (s subject) is(status Status, format string, args ...any) Condition {
	return Condition{Name: s.name, About: s.about, Status: status, Detail: fmt.Sprintf(format, args...)}
}

// failed turns an error into a failed condition. The error's hint becomes the fix.
func (s subject) failed(err error) Condition {
	failure := fault.From(err)
	if failure.Code == fault.Internal {
		failure.Hint = restart // the usual hint is to run mesh doctor
	}
	return s.is(Failed, "%s", failure.Message).fix("%s", failure.Hint)
}

const restart = "restart the nodes, which ends no agent: mesh down && mesh up"

func (c Condition) fix(format string, args ...any) Condition {
	c.Fix = fmt.Sprintf(format, args...)
	return c
}

// Check examines this machine, and its view of the others. Like any command it starts the machine
// node. It also has the nodes repair their damaged files, and changes nothing else.
func Check(ctx context.Context, client *mesh.Client, nodes *conn.Conn) []Condition {
	var agents []Condition
	var probing sync.WaitGroup
	probing.Go(func() { agents = clients(ctx, nodes.Home) })

	// Check the permissions before the node starts. The node makes the folder private, which would hide the
	// problem.
	all := []Condition{permissions(nodes.Home), disk(nodes.Home, home.FreeSpace)}
	settings, err := config.Load(nodes.Home.Config())
	about := subject{name: "config"}
	if err != nil {
		all = append(all, about.failed(err))
	} else {
		all = append(all, about.is(OK, "valid"))
	}
	all = slices.Concat(all, programs(nodes.Binary), checkNodes(ctx, client, nodes, settings), storedFiles(nodes.Home))
	probing.Wait()
	return slices.Concat(all, agents, []Condition{hookErrors(nodes.Home)})
}
