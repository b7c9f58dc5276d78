package builder

import "strings"

// tailSize is well below the 4 KiB that the kubelet keeps of a termination message, because a status quotes it.
const tailSize = 1000

// logTail is a writer that keeps only the last tailSize bytes.
type logTail struct{ data []byte }

func (t *logTail) Write(more []byte) (int, error) {
	t.data = append(t.data, more...)
	t.data = t.data[max(len(t.data)-tailSize, 0):]
	return len(more), nil
}

// String returns the text that was kept. If the log was longer, it drops the first line, which is probably cut.
func (t *logTail) String() string {
	text := strings.TrimSpace(strings.ToValidUTF8(string(t.data), ""))
	if _, wholeLines, ok := strings.Cut(text, "\n"); ok && len(t.data) == tailSize {
		return wholeLines
	}
	return text
}
