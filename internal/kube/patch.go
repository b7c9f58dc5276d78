package kube

import (
	"encoding/json"
	"strconv"
	"strings"
)

// Patch is a JSON patch, as in RFC 6902.
type Patch []Operation

// Operation is one step of a Patch.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// Key returns the path of a key in the map at path.
func Key(path, key string) string {
	return path + "/" + pointerEscapes.Replace(key)
}

// Index returns the path of an item in the list at path.
func Index(path string, i int) string {
	return path + "/" + strconv.Itoa(i)
}

// Guarded starts a patch that fails with a conflict unless the object is at this resourceVersion.
func Guarded(resourceVersion string) Patch {
	return Patch{}.Set("/metadata/resourceVersion", resourceVersion)
}

// Test fails the patch unless path holds value. A nil value stands for an absent key.
func (p Patch) Test(path string, value any) Patch {
	return append(p, Operation{Op: "test", Path: path, Value: value})
}

// Set adds or replaces the value at path.
func (p Patch) Set(path string, value any) Patch {
	return append(p, Operation{Op: "add", Path: path, Value: value})
}

// Replace replaces the value at path. In a list, Set would insert.
func (p Patch) Replace(path string, value any) Patch {
	return append(p, Operation{Op: "replace", Path: path, Value: value})
}

// Remove removes the value at path.
func (p Patch) Remove(path string) Patch {
	return append(p, Operation{Op: "remove", Path: path})
}

// JSON returns the patch as a request's body. It panics on a value that JSON cannot hold.
func (p Patch) JSON() []byte {
	data, err := json.Marshal(p)
	if err != nil {
		panic(err)
	}
	return data
}
