package kernel

import (
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// maxRecords limits how much of the kernel's log is read after one load.
	maxRecords = 2000
	// maxMessages limits how many of its messages are quoted in a status.
	maxMessages = 5
)

// kernelLog is a file descriptor of /dev/kmsg. If that cannot be opened, it is -1, and yields no messages.
type kernelLog int

// followKernelLog opens the kernel's log at its end. It does not use os.File, whose Read would wait for new messages.
func followKernelLog() kernelLog {
	fd, err := unix.Open("/dev/kmsg", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1
	}
	_, _ = unix.Seek(fd, 0, io.SeekEnd)
	return kernelLog(fd)
}

func (l kernelLog) close() {
	_ = unix.Close(int(l))
}

// read returns the messages logged since the log was opened.
func (l kernelLog) read() []string {
	var messages []string
	record := make([]byte, 8192)
	for range maxRecords {
		n, err := unix.Read(int(l), record)
		if errors.Is(err, unix.EPIPE) || errors.Is(err, unix.EINTR) {
			continue // EPIPE means that the kernel has overwritten some records. The later ones are still there.
		}
		if err != nil {
			break
		}
		_, message, _ := strings.Cut(string(record[:n]), ";")
		message, _, _ = strings.Cut(message, "\n")
		messages = append(messages, message)
	}
	return messages
}

// messagesAbout picks the kernel's messages that concern a load, without duplicates.
func messagesAbout(load *PreparedLoad, messages []string) []string {
	var picked []string
	for _, message := range messages {
		prefix, _, _ := strings.Cut(message, ":")
		isRelevant := load.has(strings.TrimPrefix(prefix, "module ")) || isSignatureRejection(message)
		if isRelevant && !isTaintNotice(message) && !slices.Contains(picked, message) {
			picked = append(picked, message)
		}
	}
	return picked[:min(len(picked), maxMessages)]
}

// isSignatureRejection recognizes the messages about a missing or untrusted signature. They do not name the module.
func isSignatureRejection(message string) bool {
	return slices.ContainsFunc([]string{"Loading of ", "Lockdown: ", "PKCS#7"}, func(prefix string) bool {
		return strings.HasPrefix(message, prefix)
	})
}

// isTaintNotice recognizes the messages that the kernel logs for any out-of-tree module. They do not mean a failure.
func isTaintNotice(message string) bool {
	return strings.Contains(message, "taints kernel") || strings.Contains(message, "tainting kernel")
}
