package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/kernelmodules/kernel-modules/internal/worker/durable"
)

// journalFormat is the version of the journal's JSON.
const journalFormat = 1

var errDamagedJournal = errors.New("the journal is damaged")

// Store keeps the journal, or the key, through restarts and reboots.
type Store interface {
	// Read returns nil if nothing has been written yet.
	Read() ([]byte, error)
	Write([]byte) error
}

// File is a Store that keeps its content in the file with this path. Only root can read the file.
type File string

// Read returns the file's content, or nil if there is no file.
func (f File) Read() ([]byte, error) {
	data, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// Write returns once the content is on the disk.
func (f File) Write(data []byte) error {
	return durable.WriteFileWithMode(string(f), data, 0o600)
}

// decodeJournal returns an empty journal if data is nil, and also together with any error.
func decodeJournal(data []byte) (journal, error) {
	empty := journal{FormatVersion: journalFormat}
	if data == nil {
		return empty, nil
	}
	// The version is read on its own first. A later format may not decode at all, and must not be taken for damage.
	var header struct {
		FormatVersion int `json:"formatVersion"`
	}
	if err := json.Unmarshal(data, &header); err == nil && header.FormatVersion > journalFormat {
		return empty, fmt.Errorf("a later release wrote the journal in format %d, and this one reads only format %d",
			header.FormatVersion, journalFormat)
	}
	var j journal
	if err := json.Unmarshal(data, &j); err != nil {
		return empty, fmt.Errorf("%w: %w", errDamagedJournal, err)
	}
	if j.FormatVersion != journalFormat || slices.ContainsFunc(j.Records, isInvalidRecord) {
		return empty, errDamagedJournal
	}
	return j, nil
}

// isInvalidRecord checks the rule on which all other code relies: a record has a phase exactly if it has a load.
func isInvalidRecord(r *record) bool {
	return r == nil || (r.Phase == "") != (r.Current == nil)
}
