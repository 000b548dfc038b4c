package proc

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func childSlack(t *testing.T) string {
	out, err := exec.Command("cat", "/proc/self/timerslack_ns").Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(out))
}

func TestRestoredTimersAreNotPassedOnAsCoarse(t *testing.T) {
	if _, _, err := syscall.AllThreadsSyscall(syscall.SYS_GETPID, 0, 0, 0); err != 0 {
		t.Skip("a build with cgo cannot change its threads")
	}
	CoarsenTimers()
	coarse := childSlack(t)
	RestoreTimers()
	if restored := childSlack(t); coarse != "1000000" || restored != "50000" {
		t.Errorf("children get %s ns, and then %s ns", coarse, restored)
	}
}
