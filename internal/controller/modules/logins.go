package modules

import (
	"crypto/rand"
	"encoding/json"
	"slices"

	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
)

// copies holds each Module's credentials.Set in two parts, by its key.
type copies struct {
	// shared is the data of the Secret that all workers may read. It has no logins.
	shared map[string][]byte
	// logins is the data of the Secret that only the hooks read.
	logins map[string][]byte
	// versions is the annotations of that Secret: the version of each key. The nodes hook watches only those.
	versions map[string]string
}

// join returns the whole Set of a key as JSON, or nil if there is none.
// An earlier release had the logins in the shared part.
func (c *copies) join(key string) []byte {
	var set credentials.Set
	if json.Unmarshal(c.shared[key], &set) != nil {
		return nil
	}
	set.Logins, set.LoginsVersion = append(set.Logins, c.loginsOf(key).Logins...), ""
	data, _ := json.Marshal(set)
	return data
}

func (c *copies) loginsOf(key string) (logins credentials.Logins) {
	_ = json.Unmarshal(c.logins[key], &logins)
	return logins
}

// split returns the copies of whole Sets. Logins that have not changed keep their version.
// A version is random, because a hash would let every worker test guesses of a password.
func (c *copies) split(sets map[string][]byte) *copies {
	next := &copies{shared: map[string][]byte{}, logins: map[string][]byte{}, versions: map[string]string{}}
	for key, data := range sets {
		var set credentials.Set
		_ = json.Unmarshal(data, &set)
		if len(set.Logins) > 0 {
			logins := c.loginsOf(key)
			if !slices.Equal(logins.Logins, set.Logins) {
				logins = credentials.Logins{Version: rand.Text(), Logins: set.Logins}
			}
			next.logins[key], _ = json.Marshal(logins)
			next.versions[key], set.LoginsVersion, set.Logins = logins.Version, logins.Version, nil
		}
		next.shared[key], _ = json.Marshal(set)
	}
	return next
}
