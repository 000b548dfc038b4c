package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const stream = "mail"

// broker starts JetStream in its own process, with a file store that syncs every message, beside
// the machines' folders. It returns the server's URL.
func (b *bench) broker() string {
	probe := must(net.Listen("tcp", "127.0.0.1:0"))
	check(probe.Close())
	config := filepath.Join(b.net.Dir, "nats.conf")
	check(os.WriteFile(config, fmt.Appendf(nil, "listen: %q\njetstream { store_dir: %q, sync_interval: always }\n", probe.Addr(), b.net.Dir), 0o600))
	b.launch(exec.CommandContext(b.ctx, b.tool("nats-server"), "-c", config))
	url := "nats://" + probe.Addr().String()
	var conn *nats.Conn
	b.until("JetStream is up", func() bool {
		conn, _ = nats.Connect(url)
		return conn != nil
	})
	defer conn.Close()
	s := must(must(jetstream.New(conn)).CreateStream(b.ctx, jetstream.StreamConfig{Name: stream, Subjects: []string{stream + ".*"}, Storage: jetstream.FileStorage}))
	must(s.CreateConsumer(b.ctx, jetstream.ConsumerConfig{Durable: stream, AckPolicy: jetstream.AckExplicitPolicy}))
	return url
}

func (b *bench) until(what string, done func() bool) {
	for began := time.Now(); !done(); time.Sleep(20 * time.Millisecond) {
		if check(b.ctx.Err()); time.Since(began) > patience {
			panic("gave up waiting until " + what)
		}
	}
}

type brokerCarrier struct {
	js       jetstream.JetStream
	messages jetstream.MessagesContext
}

func dialBroker(url string) (carrier, error) {
	conn, err := nats.Connect(url)
	if err != nil {
		return nil, err
	}
	js, err := jetstream.New(conn)
	return &brokerCarrier{js: js}, err
}

func (c *brokerCarrier) send(target, text string) (int, error) {
	_, err := c.js.Publish(context.Background(), stream+"."+target, []byte(text))
	return 1, err
}

func (c *brokerCarrier) receive(got func(string)) error {
	if c.messages == nil {
		c.messages = must(must(c.js.Consumer(context.Background(), stream, stream)).Messages())
	}
	m, err := c.messages.Next(jetstream.NextMaxWait(patience))
	if err != nil {
		return err
	}
	got(string(m.Data()))
	return m.Ack()
}
