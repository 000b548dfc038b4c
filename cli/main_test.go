package cli_test

import (
	"testing"

	"github.com/sessionmesh/sessionmesh/internal/meshtest"
)

func TestMain(m *testing.M) { meshtest.Main(m) }
