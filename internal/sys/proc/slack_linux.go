package proc

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	coarseSlack = time.Millisecond
	// usualSlack is the kernel's default.
	usualSlack = 50 * time.Microsecond
)

// CoarsenTimers sets this process's timer slack to 1 ms, so its timers may fire that much late. While a Go program
// works, the runtime's monitor thread asks to be woken every 20 µs, and those wake-ups slow down each call.
//
// Child processes inherit the setting. It has no effect in a build with cgo.
func CoarsenTimers() { setSlack(coarseSlack) }

// RestoreTimers undoes an inherited [CoarsenTimers], so that this process does not pass it on.
func RestoreTimers() {
	if slack, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0); time.Duration(slack) == coarseSlack {
		setSlack(usualSlack)
	}
}

func setSlack(slack time.Duration) {
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(slack), 0)
}
