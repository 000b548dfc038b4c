package mesh_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/sessionmesh/sessionmesh/mesh"
	"github.com/sessionmesh/sessionmesh/testnet"
)

// A program outside any session is its machine's terminal. Here it asks a session a question.
func Example() {
	options, cleanUp := throwAwayMesh() // a real program uses mesh.Options{}
	defer cleanUp()
	ctx := context.Background()
	client, err := mesh.Open(options)
	check(err)
	defer client.Close()

	sessions, err := client.List(ctx, mesh.ListOptions{})
	check(err)
	fmt.Println(sessions[0].Name, "is", sessions[0].State, "on", sessions[0].Machine)

	answer, err := client.Ask(ctx, "db", "is orders.total in cents?", time.Minute)
	check(err)
	fmt.Printf("%s answers %q\n", answer.From.Name, answer.Text)
	check(client.MarkRead(ctx, answer))

	_, err = client.Send(ctx, "bd", "thanks", mesh.SendOptions{})
	if failure, ok := errors.AsType[*mesh.Error](err); ok {
		fmt.Println(failure.Code)
	}
	// Output:
	// db is idle on ana
	// db answers "yes"
	// unknown_target
}

// throwAwayMesh starts a machine with one session, db, which answers one question.
func throwAwayMesh() (mesh.Options, func()) {
	dir, err := os.MkdirTemp("", "mesh-bin-")
	check(err)
	binary, err := testnet.Build(dir, "-ldflags=-s -w")
	check(err)
	net, err := testnet.New(binary)
	check(err)
	machine, err := net.Machine("ana", "")
	check(err)
	db, err := machine.Session("", "--name", "db")
	check(err)
	go func() {
		if mail, _ := testnet.Decode[[]mesh.Message](db.Run("inbox", "--json", "--wait", "1m")); len(mail) > 0 {
			db.Run("reply", mail[0].ID, "yes")
		}
	}()
	check(os.Unsetenv("MESH_SESSION")) // in case the example itself runs under a real mesh
	return mesh.Options{Home: machine.Home, Binary: binary}, func() { check(errors.Join(net.Close(), os.RemoveAll(dir))) }
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
