package hostfs

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/kernelmodules/kernel-modules/internal/worker/durable"
)

// The ledger and the backups live in the firmware directory, so that a backup is a hard link.
const (
	ledgerFormat = 1
	ownDir       = ".kernel-modules"
	ledgerFile   = ownDir + "/ledger.json"
)

// ledger says which files of the firmware directory are whose.
type ledger struct {
	FormatVersion int                    `json:"formatVersion"`
	Files         map[string]*ledgerItem `json:"files"`
	// Dirs were created for those files.
	Dirs []string `json:"dirs,omitempty"`
	// SearchPath is what firmware_class.path was before.
	SearchPath string `json:"searchPath,omitempty"`
}

type ledgerItem struct {
	SHA256 string   `json:"sha256"`
	Owners []string `json:"owners"`
}

func readLedger(root *os.Root) (*ledger, error) {
	l := &ledger{FormatVersion: ledgerFormat, Files: map[string]*ledgerItem{}}
	data, err := root.ReadFile(ledgerFile)
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	}
	if err == nil {
		err = json.Unmarshal(data, l)
	}
	if err == nil && l.FormatVersion != ledgerFormat {
		err = fmt.Errorf("it has format %d, and this release reads %d", l.FormatVersion, ledgerFormat)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", ledgerFile, err)
	}
	return l, nil
}

func (l *ledger) write(root *os.Root) error {
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return durable.Write(root, ledgerFile, bytes.NewReader(data))
}

func backupOf(name string) string {
	return path.Join(ownDir, fmt.Sprintf("backup-%x", sha256.Sum256([]byte(name))))
}

// sumOf hashes what open returns.
func sumOf(open func(string) (*os.File, error), name string) (string, error) {
	file, err := open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// isIntact reports whether name is still the file that was installed.
func (i *ledgerItem) isIntact(root *os.Root, name string) bool {
	if i == nil {
		return false
	}
	info, err := root.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	sum, err := sumOf(root.Open, name)
	return err == nil && sum == i.SHA256
}

// linkOver makes to another name for from, in one step.
func linkOver(root *os.Root, from, to string) error {
	temporary := durable.TemporaryName(to)
	_ = root.Remove(temporary)
	if err := root.Link(from, temporary); err != nil {
		return err
	}
	// A rename between two names of one file does nothing, and leaves both.
	defer func() { _ = root.Remove(temporary) }()
	if err := root.Rename(temporary, to); err != nil {
		return err
	}
	return durable.Sync(path.Join(root.Name(), path.Dir(to)))
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
