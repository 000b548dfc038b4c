//go:build unix

package missions

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sessionmesh/sessionmesh/internal/meshtest"
	"github.com/sessionmesh/sessionmesh/internal/repo/repotest"
	"github.com/sessionmesh/sessionmesh/mesh"
	"github.com/sessionmesh/sessionmesh/testnet"
)

// The test binary doubles as the agent of the profile "puppet".
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "puppet" {
		puppet(os.Args[2])
		return
	}
	meshtest.Main(m)
}

// puppet runs each command that comes to a socket named after its session.
func puppet(sockets string) {
	listener, err := net.Listen("unix", filepath.Join(sockets, os.Getenv("MESH_SESSION")))
	for err == nil {
		var conn net.Conn
		if conn, err = listener.Accept(); err == nil {
			go obey(conn)
		}
	}
}

func obey(conn net.Conn) {
	defer conn.Close()
	var c testnet.Command
	if json.NewDecoder(conn).Decode(&c) != nil {
		return
	}
	if c.Program == "prompt" {
		_ = json.NewEncoder(conn).Encode(testnet.Result{Stdout: strings.Join(os.Args[3:], "|")})
		return
	}
	var stdout, stderr strings.Builder
	cmd := exec.Command(cmp.Or(c.Program, "mesh"), c.Args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(string(c.Stdin)), &stdout, &stderr
	_ = cmd.Run()
	_ = json.NewEncoder(conn).Encode(testnet.Result{Stdout: stdout.String(), Stderr: stderr.String(), Exit: cmd.ProcessState.ExitCode()})
}

// A world is a net whose machines have the test profiles.
type world struct {
	meshtest.Net
	profiles string
}

func newWorld(t *testing.T) world {
	t.Parallel()
	return worldOf(t, "")
}

func worldOf(t testing.TB, config string) world {
	net := meshtest.New(t)
	return world{net, config + fmt.Sprintf(`
[agents.puppet]
command = [%q, "puppet", %q, "{prompt}"]
[agents.sleeper]
command = ["sleep", "600"]
[agents.script]
command = ["sh", "-c", "{prompt}"]
`, os.Args[0], net.Dir)}
}

// boss returns a session in a new repository on a machine of its own.
func (w world) boss(config ...string) (*testnet.Session, string) {
	m := w.Machine("ana", append(config, w.profiles)...)
	root := shop(w.T, m)
	return w.SessionIn(m, root, "boss"), root
}

// shop makes a repository with one commit in a machine's HOME.
func shop(t testing.TB, m *testnet.Machine) string {
	root := filepath.Join(m.Dir, "shop")
	meshtest.Must(t, os.Rename(repotest.New(t, "web/index.html"), root))
	return root
}

// A worker is a spawned puppet.
type worker struct {
	mesh.Session
	socket string
}

func (w world) spawn(by testnet.Actor, repo, name string, flags ...string) worker {
	w.T.Helper()
	s := meshtest.OK[mesh.Session](w.T, by, append([]string{"spawn", repo, "--name", name, "--agent", "puppet"}, flags...)...)
	spawned := worker{s, filepath.Join(w.Dir, s.ID)}
	meshtest.Eventually(w.T, name+" to listen", func() bool { return spawned.Exec(testnet.Command{Program: "prompt"}).Exit == 0 })
	return spawned
}

func (w worker) Exec(c testnet.Command) (result testnet.Result) {
	conn, err := net.Dial("unix", w.socket)
	if err == nil {
		defer conn.Close()
		_ = json.NewEncoder(conn).Encode(c)
		err = json.NewDecoder(conn).Decode(&result)
	}
	if err != nil {
		return testnet.Result{Stderr: err.Error(), Exit: -1}
	}
	return result
}

// crash kills the worker's program alone.
func (w worker) crash() {
	w.Exec(testnet.Command{Program: "sh", Args: []string{"-c", "kill -KILL $PPID"}})
}

func sh(t testing.TB, a testnet.Actor, script string) string {
	t.Helper()
	result := a.Exec(testnet.Command{Program: "sh", Args: []string{"-c", script}})
	meshtest.Must(t, result.Err())
	return result.Stdout
}

// text runs mesh as a person would, and returns what it printed.
func text(t testing.TB, a testnet.Actor, args ...string) string {
	t.Helper()
	result := a.Exec(testnet.Command{Args: args})
	meshtest.Must(t, result.Err())
	return result.Stdout
}

func workersOf(t testing.TB, a testnet.Actor, flags ...string) []mesh.Worker {
	t.Helper()
	return meshtest.OK[[]mesh.Worker](t, a, append([]string{"workers"}, flags...)...)
}

// row returns a worker as its supervisor lists it.
func row(t testing.TB, a testnet.Actor, id string, flags ...string) mesh.Worker {
	t.Helper()
	all := workersOf(t, a, flags...)
	i := slices.IndexFunc(all, func(w mesh.Worker) bool { return w.ID == id })
	if i < 0 {
		t.Fatalf("%s is not among %+v", id, all)
	}
	return all[i]
}

func exists(path string) func() bool {
	return func() bool {
		_, err := os.Stat(path)
		return err == nil
	}
}
