package pull

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/google/go-containerregistry/pkg/authn"
)

// This file reads containerd's hosts.toml. containerd's own reader cannot be used: it takes
// absolute paths as they are, and the worker sees the node's files under another root.

// hostConfig is the top of a hosts.toml, or one of its host tables.
type hostConfig struct {
	Capabilities []string             `toml:"capabilities"`
	CA           oneOrMany            `toml:"ca"`
	Client       clientCertificates   `toml:"client"`
	SkipVerify   bool                 `toml:"skip_verify"`
	Header       map[string]oneOrMany `toml:"header"`
	OverridePath bool                 `toml:"override_path"`
	// Only Deckhouse's build of containerd knows Auth and Rewrites.
	Auth     authn.AuthConfig `toml:"auth"`
	Rewrites []rewrite        `toml:"rewrite"`
}

// rewrite gives a repository the name that it has on a host.
type rewrite struct {
	Regex   *regexp.Regexp `toml:"regex"`
	Replace string         `toml:"replace"`
}

type hostsFile struct {
	hostConfig
	Server string                `toml:"server"`
	Hosts  map[string]hostConfig `toml:"host"`
}

// oneOrMany is a string or a list of them.
type oneOrMany []string

// UnmarshalTOML implements toml.Unmarshaler.
func (o *oneOrMany) UnmarshalTOML(value any) error {
	for _, item := range asList(value) {
		text, ok := item.(string)
		if !ok {
			return fmt.Errorf("%v is not a string", item)
		}
		*o = append(*o, text)
	}
	return nil
}

// clientCertificates is a list of files that each hold a certificate and its key, or of pairs of files.
type clientCertificates [][2]string

// UnmarshalTOML implements toml.Unmarshaler.
func (c *clientCertificates) UnmarshalTOML(value any) error {
	for _, item := range asList(value) {
		var files oneOrMany
		if err := files.UnmarshalTOML(item); err != nil || len(files) == 0 {
			return errors.Join(errors.New("client needs a file or a pair of files"), err)
		}
		*c = append(*c, [2]string{files[0], cmp.Or(files[len(files)-1], files[0])})
	}
	return nil
}

func asList(value any) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	return []any{value}
}

// hostsEndpoints returns a registry's mirrors, and then its server, by the first of roots that has a directory for it.
func hostsEndpoints(hostRoot string, roots []string, registry, server string) ([]*endpoint, error) {
	dir := hostsDir(hostRoot, roots, registry)
	file, order, err := readHosts(hostRoot, dir)
	if err != nil {
		return nil, fmt.Errorf("reading the node's %s/hosts.toml: %w", dir, err)
	}
	var endpoints []*endpoint
	for i, address := range append(order, cmp.Or(file.Server, server)) {
		config := file.hostConfig
		if i < len(order) {
			config = file.Hosts[address]
		}
		e, err := config.endpoint(address, hostRoot, dir)
		if err != nil {
			return nil, fmt.Errorf("reading the node's %s/hosts.toml: %w", dir, err)
		}
		endpoints = append(endpoints, e)
	}
	return endpoints, nil
}

// hostsDir returns the node's directory for a registry, or "".
func hostsDir(hostRoot string, roots []string, registry string) string {
	names := []string{registry, "_default"}
	if host, port, ok := strings.Cut(registry, ":"); ok {
		names = slices.Insert(names, 0, host+"_"+port+"_")
	}
	for _, root := range roots {
		for _, name := range names {
			if _, err := os.Stat(filepath.Join(hostRoot, root, name)); err == nil {
				return path.Join(root, name)
			}
		}
	}
	return ""
}

// readHosts also returns the mirrors in the order of the file.
func readHosts(hostRoot, dir string) (file hostsFile, order []string, err error) {
	if dir == "" {
		return file, nil, nil
	}
	meta, err := toml.DecodeFile(filepath.Join(hostRoot, dir, "hosts.toml"), &file)
	if errors.Is(err, fs.ErrNotExist) {
		// Without the file, the directory has Docker's layout.
		entries, err := os.ReadDir(filepath.Join(hostRoot, dir))
		for _, entry := range entries {
			if stem, ok := strings.CutSuffix(entry.Name(), ".cert"); ok {
				file.Client = append(file.Client, [2]string{entry.Name(), stem + ".key"})
			} else if strings.HasSuffix(entry.Name(), ".crt") {
				file.CA = append(file.CA, entry.Name())
			}
		}
		return file, nil, err
	}
	for _, key := range meta.Keys() {
		if len(key) >= 2 && key[0] == "host" && !slices.Contains(order, key[1]) {
			order = append(order, key[1])
		}
	}
	return file, order, err
}

func (c *hostConfig) endpoint(address, hostRoot, dir string) (*endpoint, error) {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	location, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	location.Path = strings.TrimSuffix(location.Path, "/")
	if !c.OverridePath && !strings.HasSuffix(location.Path, "/v2") {
		location.Path += "/v2"
	}
	can := func(capability string) bool {
		return len(c.Capabilities) == 0 || slices.Contains(c.Capabilities, capability)
	}
	e := &endpoint{
		url: location, resolves: can("resolve"), pulls: can("pull"), skipVerify: c.SkipVerify, header: http.Header{},
		login: c.Auth, rewrites: c.Rewrites,
	}
	onHost := func(file string) string {
		if !path.IsAbs(file) {
			file = path.Join(dir, file)
		}
		return filepath.Join(hostRoot, path.Clean(file))
	}
	for _, file := range c.CA {
		e.caFiles = append(e.caFiles, onHost(file))
	}
	for _, pair := range c.Client {
		e.clientFiles = append(e.clientFiles, [2]string{onHost(pair[0]), onHost(pair[1])})
	}
	for key, values := range c.Header {
		e.header[http.CanonicalHeaderKey(key)] = values
	}
	return e, nil
}
