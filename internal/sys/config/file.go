package config

import (
	"bytes"
	"errors"
	"io/fs"
	"os"

	"github.com/sessionmesh/sessionmesh/internal/base/fault"
	"github.com/sessionmesh/sessionmesh/internal/sys/home"
)

// Load reads the file at path, which need not exist.
func Load(path string) (Config, error) {
	c, _, err := load(path)
	return c, err
}

// Accept is [Load] for the machine node. It keeps a copy of a good file for [Check].
func Accept(dir home.Dir) (Config, error) {
	c, data, err := load(dir.Config())
	if err == nil && !isAccepted(dir, data) {
		_ = home.Write(dir.GoodConfig(), data, home.Volatile) // without the copy, Check is only slower
	}
	return c, err
}

// Check returns the error that [Load] would. It does not parse a file that the machine node has accepted, because
// every command calls it.
func Check(dir home.Dir) error {
	if data, err := os.ReadFile(dir.Config()); errors.Is(err, fs.ErrNotExist) || err == nil && isAccepted(dir, data) {
		return nil
	}
	_, err := Load(dir.Config())
	return err
}

func isAccepted(dir home.Dir, data []byte) bool {
	good, _ := os.ReadFile(dir.GoodConfig())
	return bytes.Equal(good, data)
}

func load(path string) (c Config, data []byte, err error) {
	data, err = os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Default(), nil, nil
	}
	if err == nil {
		c, err = Parse(data)
	}
	if err != nil {
		return Config{}, nil, fault.New(fault.Config, "%s: %v", path, err).Try("correct or remove that setting; every setting is optional")
	}
	return c, data, nil
}
