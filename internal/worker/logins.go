package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
)

// This file receives registry logins. When a pull first needs one, the worker makes a key and reports its public half.
// The hooks then write the logins of the node's Modules into the NMC, encrypted for that key.

const (
	keyFormat = 1
	// firstLoginsTimeout is how long a pull waits for its logins. It then tries without them.
	firstLoginsTimeout = 2 * time.Minute
	// newerLoginsTimeout is how long a pull waits for changed logins. It then tries the ones that the node has.
	newerLoginsTimeout = 20 * time.Second
)

// storedKey is the content of Node.Key.
type storedKey struct {
	FormatVersion int `json:"formatVersion"`
	// Node keeps the machines that were cloned from one disk image from sharing a key.
	Node string           `json:"node"`
	Key  *credentials.Key `json:"key"`
}

// readKey returns no key if the file is damaged. A new key costs only another delivery.
func readKey(store Store) (storedKey, error) {
	data, err := store.Read()
	if err != nil {
		return storedKey{}, err
	}
	var stored storedKey
	if isUsable := json.Unmarshal(data, &stored) == nil && stored.FormatVersion == keyFormat; !isUsable {
		return storedKey{}, nil
	}
	return stored, nil
}

// publicKey returns "" if the node has no key. The caller holds the lock.
func (w *Worker) publicKey() string {
	if w.key.Key == nil || w.key.Node != w.config.Name {
		return ""
	}
	return w.key.Key.Public()
}

// AddLogins adds to a Module's set the logins that the hooks have delivered to this node, and waits for them if need
// be. name is the entry's pullSecret. If the logins do not come, the result's Problems says so.
func (w *Worker) AddLogins(ctx context.Context, name string, set credentials.Set) credentials.Set {
	if set.LoginsVersion == "" {
		return set
	}
	logins, err := w.awaitLogins(ctx, name, set.LoginsVersion)
	switch {
	case err != nil:
		logins.Problem = "the worker cannot make the key for its pull secrets: " + err.Error()
	case logins.Version == "":
		logins.Problem = "the hooks have not given this node the Module's pull secrets; " +
			"check that the operator runs, and that the Module selects the node"
	case logins.Version != set.LoginsVersion:
		logins.Problem = "the hooks have not given this node the latest version of the Module's pull secrets"
	}
	set.Logins = logins.Logins
	if logins.Problem != "" {
		set.Problems = append(set.Problems, logins.Problem)
	}
	return set
}

func (w *Worker) awaitLogins(ctx context.Context, name, version string) (credentials.Logins, error) {
	started := time.Now()
	for {
		delivery, changed, err := w.openDelivery()
		logins := delivery[name]
		if err != nil || logins.Version == version {
			return logins, err
		}
		timeout := firstLoginsTimeout
		if logins.Version != "" {
			timeout = newerLoginsTimeout
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return logins, nil
		case <-time.After(timeout - time.Since(started)):
			return logins, nil
		}
	}
}

// openDelivery returns the logins in the NMC, and a channel that is closed when the NMC changes.
func (w *Worker) openDelivery() (credentials.Delivery, <-chan struct{}, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.config == nil {
		return nil, w.configChanged, nil
	}
	if w.publicKey() == "" {
		return nil, w.configChanged, w.makeKey()
	}
	// Logins that do not open are for an earlier key, and the hooks are about to replace them.
	_, encrypted := w.config.Logins()
	delivery, _ := w.key.Key.Open(encrypted)
	return delivery, w.configChanged, nil
}

func (w *Worker) makeKey() error {
	key, err := credentials.NewKey()
	if err != nil {
		return err
	}
	stored := storedKey{FormatVersion: keyFormat, Node: w.config.Name, Key: key}
	data, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	if err := w.Key.Write(data); err != nil {
		return fmt.Errorf("writing it to the node's disk: %w", err)
	}
	w.key = stored
	signal(w.wakeReporter)
	return nil
}
