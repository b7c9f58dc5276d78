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

// This file reads containerd's hosts.toml files. containerd's own code for that cannot be used, because it opens
// absolute paths as they are, while the worker sees the node's files under another directory.

// hostConfig holds the settings for one host. They are at the top level of a hosts.toml, or in a table "host".
type hostConfig struct {
	Capabilities []string             `toml:"capabilities"`
	CA           oneOrMany            `toml:"ca"`
	Client       clientCertificates   `toml:"client"`
	SkipVerify   bool                 `toml:"skip_verify"`
	Header       map[string]oneOrMany `toml:"header"`
	OverridePath bool                 `toml:"override_path"`
	// Only Deckhouse's build of containerd supports Auth and Rewrites.
	Auth     authn.AuthConfig `toml:"auth"`
	Rewrites []rewrite        `toml:"rewrite"`
}

// rewrite maps a repository's name to the name that it has on a mirror.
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

// clientCertificates is the key "client". Each item is a pair of files, or one file that holds both the certificate
// and its key.
type clientCertificates []keyPair

// UnmarshalTOML implements toml.Unmarshaler.
func (c *clientCertificates) UnmarshalTOML(value any) error {
	for _, item := range asList(value) {
		var files oneOrMany
		if err := files.UnmarshalTOML(item); err != nil || len(files) == 0 {
			return errors.Join(errors.New("client needs a file or a pair of files"), err)
		}
		*c = append(*c, keyPair{certificate: files[0], key: cmp.Or(files[len(files)-1], files[0])})
	}
	return nil
}

func asList(value any) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	return []any{value}
}

// hostsEndpoints returns a registry's mirrors, and then its server. It reads them from the first of roots that has a
// directory for the registry.
func hostsEndpoints(hostRoot string, roots []string, registry, server string) ([]*endpoint, error) {
	dir := hostsDir(hostRoot, roots, registry)
	file, mirrors, err := readHosts(hostRoot, dir)
	if err != nil {
		return nil, fmt.Errorf("reading the node's %s/hosts.toml: %w", dir, err)
	}
	var endpoints []*endpoint
	for i, address := range append(mirrors, cmp.Or(file.Server, server)) {
		config := file.hostConfig
		if i < len(mirrors) {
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

// hostsDir returns the node's directory with the settings for a registry, or "" if there is none.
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

// readHosts reads the hosts.toml in dir. It also returns the addresses of the mirrors in the order of the file, which
// the map in hostsFile does not keep.
func readHosts(hostRoot, dir string) (file hostsFile, mirrors []string, err error) {
	if dir == "" {
		return file, nil, nil
	}
	meta, err := toml.DecodeFile(filepath.Join(hostRoot, dir, "hosts.toml"), &file)
	if errors.Is(err, fs.ErrNotExist) {
		file.hostConfig, err = readDockerCertificates(filepath.Join(hostRoot, dir))
		return file, nil, err
	}
	for _, key := range meta.Keys() {
		if len(key) >= 2 && key[0] == "host" && !slices.Contains(mirrors, key[1]) {
			mirrors = append(mirrors, key[1])
		}
	}
	return file, mirrors, err
}

// readDockerCertificates reads a directory that has no hosts.toml. It then has Docker's layout, in which each *.crt
// file is a CA, and each *.cert file is a client certificate with a *.key file beside it.
func readDockerCertificates(dir string) (hostConfig, error) {
	var config hostConfig
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if stem, ok := strings.CutSuffix(entry.Name(), ".cert"); ok {
			config.Client = append(config.Client, keyPair{certificate: entry.Name(), key: stem + ".key"})
		} else if strings.HasSuffix(entry.Name(), ".crt") {
			config.CA = append(config.CA, entry.Name())
		}
	}
	return config, err
}

// endpoint returns the endpoint for an address with these settings. Relative paths in them start from dir.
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
		url: location, canResolve: can("resolve"), canPull: can("pull"), skipVerify: c.SkipVerify,
		header: http.Header{}, login: c.Auth, rewrites: c.Rewrites,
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
		e.clientKeyPairs = append(e.clientKeyPairs, keyPair{onHost(pair.certificate), onHost(pair.key)})
	}
	for key, values := range c.Header {
		e.header[http.CanonicalHeaderKey(key)] = values
	}
	return e, nil
}
