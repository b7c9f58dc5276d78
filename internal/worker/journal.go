package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/worker/durable"
	"github.com/kernelmodules/kernel-modules/internal/worker/imagecache"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

const (
	journalFormat = 1
	// maxCrashes is how often the node may go down during one config's load.
	maxCrashes = 2
)

// journal is all that the worker has done to the node. A change is written to it
// before it is made, so that a worker killed at any step can finish or undo it.
type journal struct {
	FormatVersion int         `json:"formatVersion"`
	Boot          kernel.Boot `json:"boot"`
	// SawSpec is true once a worker has seen its config in this boot. The journal is then newer than any report.
	SawSpec bool `json:"sawSpec,omitempty"`
	// Records are in the order of the spec, the oldest Module first.
	Records []*record `json:"records,omitempty"`
	// Displaced lists the host's modules that were removed in this boot, in that order.
	Displaced []displaced `json:"displaced,omitempty"`
}

// record is what the worker knows of one Module.
type record struct {
	Ref v1beta1.ModuleRef `json:"ref"`
	// Entry is the last that was asked for, or nil once the Module is unwanted.
	Entry *v1beta1.NodeModuleSpec `json:"entry,omitempty"`
	// Current is the load of which anything may be in the kernel, or nil. Phase says how much.
	Current *load `json:"current,omitempty"`
	Phase   phase `json:"phase,omitempty"`
	// Good is the last load that worked: what a reboot restores, and what a failed swap returns to.
	Good *load `json:"good,omitempty"`
	// Fetched is the image that was last staged, so that a reboot finds it without the registry.
	Fetched fetched `json:"fetched,omitzero"`
	// Drift says what someone else did to Current, until that is repaired.
	Drift   string  `json:"drift,omitempty"`
	Trouble trouble `json:"trouble,omitzero"`
	// Claims are the names of the host's modules that must stay out while this Module is in.
	Claims []string `json:"claims,omitempty"`
	// Firmware and Blacklist say what may be on the host's disk.
	Firmware  bool     `json:"firmware,omitempty"`
	Blacklist []string `json:"blacklist,omitempty"`

	progress
}

type fetched struct {
	Fingerprint string           `json:"fingerprint"`
	Image       imagecache.Image `json:"image"`
}

type phase string

const (
	// loading is also the crash marker: if the next boot finds it, the node went down during the load.
	loading phase = "Loading"
	loaded  phase = "Loaded"
	partial phase = "Partial"
)

// load is one config, with the image and the kernel modules that it came to.
type load struct {
	Item   v1beta1.ModuleItem   `json:"item"`
	Config v1beta1.ModuleConfig `json:"config"`
	Image  imagecache.Image     `json:"image,omitzero"`
	Parts  []part               `json:"parts,omitempty"`

	DependsOn     []v1beta1.ModuleRef `json:"dependsOn,omitempty"`
	Time          metav1.Time         `json:"time,omitzero"`
	Ignored       []string            `json:"ignored,omitempty"`
	RepairedDrift string              `json:"repairedDrift,omitempty"`
	PullTime      time.Duration       `json:"pullTime,omitempty"`
	LoadTime      time.Duration       `json:"loadTime,omitempty"`
}

type part struct {
	kernel.Part
	// Owned is false for a module that the host had loaded, which an unload leaves.
	Owned bool `json:"owned,omitempty"`
}

func (l *load) part(name string) *part {
	if l == nil {
		return nil
	}
	if i := slices.IndexFunc(l.Parts, func(p part) bool { return p.Name == name }); i >= 0 {
		return &l.Parts[i]
	}
	return nil
}

func (l *load) is(config *v1beta1.ModuleConfig) bool {
	return l != nil && config != nil && l.Config.LoadsSame(config)
}

// trouble is why one config is not tried again.
type trouble struct {
	Fingerprint string `json:"fingerprint"`
	Crashes     int    `json:"crashes,omitempty"`
	// Refusal is the failure that made a swap go back.
	Refusal string `json:"refusal,omitempty"`
}

// displaced is a module of the host that was removed to make room.
type displaced struct {
	Name string `json:"name"`
	// Cause is the module for whose sake: itself, or the one that alone had used it.
	Cause string `json:"cause"`
}

// resume brings a journal from an earlier worker up to this one's start.
func (j *journal) resume(boot kernel.Boot) {
	rebooted := j.Boot != boot
	if rebooted {
		j.Boot, j.SawSpec, j.Displaced = boot, false, nil
	}
	for _, r := range j.Records {
		if rebooted && r.Phase == loading {
			r.countCrash()
		}
		if rebooted {
			r.Current, r.Phase, r.Drift, r.Claims = nil, "", "", nil
			// What a blacklist kept out is put back like what was removed.
			for _, name := range r.Blacklist {
				if name = modprobe.Canonical(name); name != "" {
					j.Displaced = append(j.Displaced, displaced{Name: name, Cause: name})
				}
			}
		} else if r.Phase == loading {
			r.Phase = partial
		}
	}
}

func (r *record) countCrash() {
	fingerprint := r.Current.Config.Fingerprint()
	switch {
	case r.Trouble.Fingerprint == fingerprint:
		r.Trouble.Crashes++
	case r.isBlocked():
		r.Good = nil // the way back has crashed the node too
	default:
		r.Trouble = trouble{Fingerprint: fingerprint, Crashes: 1}
	}
}

// Store keeps the journal through restarts and reboots.
type Store interface {
	// Read returns nil if nothing was written yet.
	Read() ([]byte, error)
	Write([]byte) error
}

// File is a Store at a path.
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
	return durable.WriteFile(string(f), data)
}

var errDamagedJournal = errors.New("the journal is damaged")

func decodeJournal(data []byte) (journal, error) {
	empty := journal{FormatVersion: journalFormat}
	if data == nil {
		return empty, nil
	}
	var header struct {
		FormatVersion int `json:"formatVersion"`
	}
	if err := json.Unmarshal(data, &header); err == nil && header.FormatVersion > journalFormat {
		return empty, fmt.Errorf("the journal has format %d, and this release reads %d", header.FormatVersion, journalFormat)
	}
	var j journal
	if err := json.Unmarshal(data, &j); err != nil {
		return empty, fmt.Errorf("%w: %w", errDamagedJournal, err)
	}
	if j.FormatVersion != journalFormat || slices.ContainsFunc(j.Records, func(r *record) bool { return r == nil || (r.Phase == "") != (r.Current == nil) }) {
		return empty, errDamagedJournal
	}
	return j, nil
}
