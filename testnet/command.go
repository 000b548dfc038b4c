package testnet

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// commandLimit turns a command that hangs into one that fails.
const commandLimit = 5 * time.Minute

// A Command is a program to run on a machine or in a session.
type Command struct {
	// Program is mesh if it is empty.
	Program string
	Args    []string
	Stdin   []byte
	// Env adds to the machine's or the session's variables.
	Env []string
	// Dir is by default the machine's HOME, or the session's folder.
	Dir string
}

// A Result is what a command did. Exit is -1 if it could not run, or was killed.
type Result struct {
	Stdout, Stderr string
	Exit           int
}

// An Actor runs commands: a [Machine] as a plain terminal, a [Session] as that session.
type Actor interface {
	Exec(Command) Result
}

// Err describes a result whose exit status is not 0.
func (r Result) Err() error {
	if r.Exit == 0 {
		return nil
	}
	return fmt.Errorf("exit status %d: %s", r.Exit, strings.TrimSpace(r.Stdout+r.Stderr))
}

// Decode reads the JSON that a successful command printed.
func Decode[T any](r Result) (value T, err error) {
	if err := r.Err(); err != nil {
		return value, err
	}
	return value, json.Unmarshal([]byte(r.Stdout), &value)
}

func execute(ctx context.Context, argv, env []string, c Command) Result {
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env, cmd.Dir = append(env, c.Env...), c.Dir
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(c.Stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return Result{Stderr: err.Error(), Exit: -1}
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}
