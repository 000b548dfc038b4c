package main

import (
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/sessionmesh/sessionmesh/mesh"
)

// A job is one request to an actor: a process of this program that stands in for an agent. Exactly
// one of its parts is set.
type job struct {
	// Command is run once, as a child.
	Command []string
	Stdin   string
	// Send sends that many messages to Target, each after the last one's receipt and a Gap.
	Send   int
	Target string
	Gap    time.Duration
	// Receive waits for that many messages.
	Receive int
	// Await waits until a session of this name is listed.
	Await string
	// Broker, if set, is the NATS server that Send and Receive use in place of mesh.
	Broker string
}

// An outcome holds one time for each step of a job. For Receive, that is from the start of the send.
type outcome struct {
	Times  samples
	Stdout string
	// Recipients counts the receipts of the last send.
	Recipients int
	Err        string
}

// A carrier moves texts durably, by mesh or by NATS.
type carrier interface {
	send(target, text string) (recipients int, err error)
	// receive waits for mail, calls got for each text as soon as it has it, and then acknowledges it.
	receive(got func(text string)) error
}

const (
	textSize = 200
	// patience ends a wait that should have taken milliseconds.
	patience = time.Minute
)

func serveActor() {
	client := must(mesh.Open(mesh.Options{}))
	carriers := map[string]carrier{"": meshCarrier{client}}
	jobs, outcomes := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	check(outcomes.Encode(outcome{Stdout: os.Getenv("MESH_SESSION")}))
	for j := (job{}); jobs.Decode(&j) == nil; j = (job{}) {
		if carriers[j.Broker] == nil {
			carriers[j.Broker] = must(dialBroker(j.Broker))
		}
		o, err := j.do(client, carriers[j.Broker])
		if err != nil {
			o.Err = err.Error()
		}
		check(outcomes.Encode(o))
	}
}

func (j job) do(client *mesh.Client, c carrier) (o outcome, err error) {
	for range j.Send {
		time.Sleep(j.Gap)
		began := time.Now()
		text := fmt.Sprintf("%-*s", textSize, fmt.Sprint(began.UnixNano(), " ", rand.Text()))
		if o.Recipients, err = c.send(j.Target, text); err != nil {
			return o, err
		}
		o.Times = append(o.Times, time.Since(began))
	}
	for len(o.Times) < j.Receive && err == nil {
		err = c.receive(func(text string) {
			var sent int64
			now := time.Now().UnixNano()
			must(fmt.Sscan(text, &sent))
			o.Times = append(o.Times, time.Duration(now-sent))
		})
	}
	switch {
	case j.Command != nil:
		return j.runCommand()
	case j.Await != "":
		return o, j.await(client)
	}
	return o, err
}

func (j job) runCommand() (outcome, error) {
	var output strings.Builder
	cmd := exec.Command(j.Command[0], j.Command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(j.Stdin), &output, &output
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return outcome{}, fmt.Errorf("%s: %w: %s", j.Command, err, &output)
	}
	return outcome{Times: samples{time.Since(began)}, Stdout: output.String()}, nil
}

func (j job) await(client *mesh.Client) error {
	for began := time.Now(); time.Since(began) < patience; time.Sleep(20 * time.Millisecond) {
		if found, err := client.List(context.Background(), mesh.ListOptions{Filter: j.Await}); len(found) > 0 || err != nil {
			return err
		}
	}
	return fmt.Errorf("%s is still not listed", j.Await)
}

type meshCarrier struct{ *mesh.Client }

func (c meshCarrier) send(target, text string) (int, error) {
	sent, err := c.Send(context.Background(), target, text, mesh.SendOptions{})
	return len(sent.Recipients), err
}

func (c meshCarrier) receive(got func(string)) error {
	messages, err := c.Inbox(context.Background(), patience)
	if len(messages) == 0 {
		return errors.Join(errors.New("no mail came"), err)
	}
	for _, m := range messages {
		got(m.Text)
	}
	return c.MarkRead(context.Background(), messages...)
}
