// Package paths knows the different spellings that one file can have on macOS and Windows. The rules take the
// system's name, as in runtime.GOOS, so that they can be tested anywhere.
package paths

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Key returns a text that is the same for two spellings of one name. Accents are composed on every system,
// because macOS may return them in another form than people type. Letter case is dropped where the default file
// system ignores it.
func Key(system, name string) string {
	name = norm.NFC.String(name)
	if system == "darwin" || system == "windows" {
		return strings.ToLower(name)
	}
	return name
}

// From returns the path that a user or an agent means by typed, in the folder dir. It is absolute if dir is.
func From(dir, typed string) string {
	if runtime.GOOS == "windows" {
		typed = windowsPath(filepath.VolumeName(dir), typed)
	}
	if filepath.IsAbs(typed) || strings.HasPrefix(typed, string(filepath.Separator)) {
		return filepath.Clean(typed)
	}
	return filepath.Join(dir, typed)
}

// windowsPath rewrites the other spellings of an absolute path as C:\… or \\server\share\…. volume is the
// current one, such as "C:". A relative path stays relative.
func windowsPath(volume, typed string) string {
	path := strings.ReplaceAll(typed, "/", `\`)
	if rest, ok := strings.CutPrefix(path, `\\?\UNC\`); ok {
		return `\\` + rest
	}
	if rest, ok := strings.CutPrefix(path, `\\?\`); ok && len(rest) > 1 && rest[1] == ':' {
		return rest
	}
	if len(path) > 2 && path[2] != '\\' && path[1] == ':' && strings.EqualFold(path[:2], volume) {
		return path[2:] // C:x is x in the current folder of drive C
	}
	if !strings.HasPrefix(path, `\`) || strings.HasPrefix(path, `\\`) {
		return path
	}
	// Git Bash writes /c/Work and Cygwin /cygdrive/c/Work, always with forward slashes.
	drive, rest, _ := strings.Cut(strings.TrimPrefix(path[1:], `cygdrive\`), `\`)
	drive = strings.ToUpper(drive)
	if typed[0] == '/' && len(drive) == 1 && "A" <= drive && drive <= "Z" {
		return drive + `:\` + rest
	}
	return volume + path
}

// Real returns the path of an existing file with its symlinks followed, and its folders spelled as on disk.
func Real(path string) (string, error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) { // one system call, and not one for each folder
		return "", err
	}
	path, err := filepath.EvalSymlinks(path) // on Windows, this also corrects the spelling
	if err != nil {
		return "", err
	}
	if stored, ok := storedFolder(path); ok {
		return respelled(path, stored), nil
	}
	parent := filepath.Dir(path)
	if stored, ok := storedFolder(parent); ok {
		return filepath.Join(respelled(parent, stored), filepath.Base(path)), nil
	}
	return path, nil
}

// respelled returns stored if it is only another spelling of path. macOS may name a folder by a wholly different
// path, through a firmlink.
func respelled(path, stored string) string {
	if Key("darwin", path) == Key("darwin", stored) {
		return stored
	}
	return path
}
