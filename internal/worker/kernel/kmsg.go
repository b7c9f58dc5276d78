package kernel

import (
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	maxRecords    = 2000
	maxComplaints = 5
)

// kernelLog is a descriptor of /dev/kmsg, or -1: a load goes ahead without the kernel's comments.
type kernelLog int

// followKernelLog starts at the end of the log. It avoids os.File, whose reads would wait for more.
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
			continue // EPIPE: some were overwritten
		} else if err != nil {
			break
		}
		_, message, _ := strings.Cut(string(record[:n]), ";")
		message, _, _ = strings.Cut(message, "\n")
		messages = append(messages, message)
	}
	return messages
}

// about picks the messages that concern a load: those under one of its modules'
// names, and the refusals that name no module.
func about(d *Driver, messages []string) []string {
	var picked []string
	for _, message := range messages {
		speaker, _, _ := strings.Cut(message, ":")
		refusal := strings.HasPrefix(message, "Loading of ") || strings.HasPrefix(message, "Lockdown: ") || strings.HasPrefix(message, "PKCS#7")
		routine := strings.Contains(message, "taints kernel") || strings.Contains(message, "tainting kernel")
		if (d.has(strings.TrimPrefix(speaker, "module ")) || refusal) && !routine && !slices.Contains(picked, message) {
			picked = append(picked, message)
		}
	}
	return picked[:min(len(picked), maxComplaints)]
}
