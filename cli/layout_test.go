package cli_test

import (
	"os/exec"
	"strings"
	"testing"

	mt "github.com/sessionmesh/sessionmesh/internal/meshtest"
)

func TestPackagesKeepToTheirLayer(t *testing.T) {
	t.Parallel()
	mt.Binary(t) // so that a change anywhere runs this again
	const module = "github.com/sessionmesh/sessionmesh/"
	// A name that ends in a slash bans everything under it.
	for pkg, banned := range map[string][]string{
		"identity": {module, "github.com/libp2p/"},
		"mesh":     {module + "mesh/", module + "gossip", "github.com/libp2p/", "modernc.org/"},
		"testnet":  {"testing", module + "cli"},
		"cli/mesh": {"testing", "github.com/libp2p/go-libp2p", "github.com/pion/", "go.uber.org/fx", module + "internal/meshtest"},
	} {
		deps, err := exec.Command("go", "list", "-f", `{{join .Deps " "}}`, module+pkg).Output()
		mt.Must(t, err)
		for dep := range strings.FieldsSeq(string(deps)) {
			for _, ban := range banned {
				if dep == ban || strings.HasSuffix(ban, "/") && strings.HasPrefix(dep, ban) {
					t.Errorf("%s imports %s", pkg, dep)
				}
			}
		}
	}
}
