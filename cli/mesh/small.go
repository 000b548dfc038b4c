//go:build split

// Command mesh lets coding-agent sessions find and message each other, on one laptop or several. This is the
// small one of the split build, which starts fast and needs mesh-node beside it.
//
// The two settings below spare the runtime a goroutine and some system calls at each start.
//
//go:debug updatemaxprocs=0
//go:debug decoratemappings=0
package main

import (
	"os"

	"github.com/sessionmesh/sessionmesh/internal/ui/commands"
)

func main() { os.Exit(commands.Main(os.Args[1:], nil)) }
