package lanes

import (
	"fmt"
	"testing"

	"github.com/sessionmesh/sessionmesh/internal/repo/repotest"
)

// BenchmarkQuietGuard times a guard call with nothing to say, beside a peer with a lane, in a tiny
// repository and in a large one. It fails if any call starts git.
func BenchmarkQuietGuard(b *testing.B) {
	calls := []Call{
		{Writes: []string{"web/app.js"}},
		{Command: "cd web && sed -i s/a/b/ app.js && npm test 2>&1 | tail -5"},
		{Command: `git add one.go && git commit -m "Fix the total"`},
	}
	for _, size := range []int{10, 50_000} {
		b.Run(fmt.Sprint("files=", size), func(b *testing.B) {
			files := []string{"one.go", "web/app.js", "api/auth.go"}
			for i := len(files); i < size; i++ {
				files = append(files, fmt.Sprintf("api/p%d/f%d.go", i/100, i))
			}
			root := repotest.New(b, files...)
			web, api := newAgent("web", root, "web/"), newAgent("api", root, "api/**")
			api.Edited = []string{"api/auth.go"}
			starts := countGit(b)
			for i := 0; b.Loop(); i++ {
				if text, _ := web.before(b, calls[i%len(calls)], api); text != "" {
					b.Fatal(text)
				}
				web.at.moves = nil // as the end of the call would
			}
			if starts() > 0 {
				b.Fatalf("git started %d times", starts())
			}
		})
	}
}
