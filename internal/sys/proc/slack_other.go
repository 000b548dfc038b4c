//go:build !linux

package proc

// CoarsenTimers does nothing: only Linux has a timer slack.
func CoarsenTimers() {}

// RestoreTimers does nothing.
func RestoreTimers() {}
