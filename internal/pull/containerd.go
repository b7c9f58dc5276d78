package pull

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/kernelmodules/kernel-modules/internal/kmodimage"
)

// This file finds the hosts that the node's containerd would ask for a registry's images.

const containerdConfigFile = "/etc/containerd/config.toml"

var defaultHostsDirs = []string{"/etc/containerd/certs.d", "/etc/docker/certs.d"}

// registryConfig is the section "registry" of containerd's config.toml.
type registryConfig struct {
	ConfigPath string `toml:"config_path"`
	// Mirrors and Configs are the older form, which Deckhouse writes for containerd 1.
	Mirrors map[string]struct {
		Endpoints []string `toml:"endpoint"`
	} `toml:"mirrors"`
	Configs map[string]inlineConfig `toml:"configs"`
}

// inlineConfig is what config.toml says about one host.
type inlineConfig struct {
	Auth authn.AuthConfig `toml:"auth"`
	TLS  struct {
		CAFile     string `toml:"ca_file"`
		CertFile   string `toml:"cert_file"`
		KeyFile    string `toml:"key_file"`
		SkipVerify bool   `toml:"insecure_skip_verify"`
	} `toml:"tls"`
}

// endpointsFor returns the hosts to try for a registry, in order.
func endpointsFor(hostRoot, registry string, request *kmodimage.Request) ([]*endpoint, error) {
	server := registry
	if registry == name.DefaultRegistry {
		registry, server = "docker.io", "registry-1.docker.io"
	}
	config := readRegistryConfig(hostRoot)
	configured, err := config.endpoints(hostRoot, registry, server)
	if err != nil {
		return nil, err
	}
	var endpoints []*endpoint
	for _, e := range configured {
		e.registry, e.login = registry, cmp.Or(e.login, config.forHost(e.url.Host).Auth)
		endpoints = append(endpoints, e)
		// A Module's registryTLS is about its own registry, not about the node's mirrors.
		if e.url.Host != server {
			continue
		}
		e.skipVerify = e.skipVerify || request.InsecureSkipTLSVerify
		if request.Insecure && e.url.Scheme == "https" {
			plain := *e
			plain.url = &url.URL{Scheme: "http", Host: e.url.Host, Path: e.url.Path}
			endpoints = append(endpoints, &plain)
		}
	}
	return endpoints, nil
}

// readRegistryConfig returns an empty config if the node has none that can be read. containerd 1 and 2 keep it under different plugins.
func readRegistryConfig(hostRoot string) *registryConfig {
	var file struct {
		Plugins map[string]struct {
			Registry registryConfig `toml:"registry"`
		} `toml:"plugins"`
	}
	if _, err := toml.DecodeFile(filepath.Join(hostRoot, containerdConfigFile), &file); err == nil {
		for _, plugin := range []string{"io.containerd.cri.v1.images", "io.containerd.grpc.v1.cri"} {
			if c := file.Plugins[plugin].Registry; c.ConfigPath != "" || len(c.Mirrors)+len(c.Configs) > 0 {
				return &c
			}
		}
	}
	return &registryConfig{}
}

// endpoints takes config_path before the older form, as containerd does.
func (c *registryConfig) endpoints(hostRoot, registry, server string) ([]*endpoint, error) {
	if c.ConfigPath != "" {
		return hostsEndpoints(hostRoot, filepath.SplitList(c.ConfigPath), registry, server)
	}
	mirrors, listed := c.Mirrors[registry]
	if !listed {
		mirrors = c.Mirrors["*"]
	}
	if len(mirrors.Endpoints) == 0 && c.forHost(server).TLS == (inlineConfig{}).TLS {
		return hostsEndpoints(hostRoot, defaultHostsDirs, registry, server)
	}
	var endpoints []*endpoint
	for _, address := range mirrors.Endpoints {
		e, err := c.inlineEndpoint(hostRoot, address)
		if err != nil {
			return nil, fmt.Errorf("reading the node's %s: %w", containerdConfigFile, err)
		}
		endpoints = append(endpoints, e)
	}
	if slices.ContainsFunc(endpoints, func(e *endpoint) bool { return e.url.Host == server }) {
		return endpoints, nil
	}
	own, err := c.inlineEndpoint(hostRoot, "https://"+server)
	return append(endpoints, own), err
}

// forHost also finds a table whose key is a URL.
func (c *registryConfig) forHost(host string) inlineConfig {
	return cmp.Or(c.Configs[host], c.Configs["https://"+host], c.Configs["http://"+host])
}

func (c *registryConfig) inlineEndpoint(hostRoot, address string) (*endpoint, error) {
	if !strings.Contains(address, "://") {
		address = defaultScheme(address) + "://" + address
	}
	location, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	tls := c.forHost(location.Host).TLS
	host := hostConfig{SkipVerify: tls.SkipVerify, OverridePath: strings.Trim(location.Path, "/") != ""}
	if tls.CAFile != "" {
		host.CA = oneOrMany{tls.CAFile}
	}
	if tls.CertFile != "" {
		host.Client = clientCertificates{{tls.CertFile, tls.KeyFile}}
	}
	return host.endpoint(address, hostRoot, "/")
}

// defaultScheme is containerd's for a mirror that is given without one.
func defaultScheme(address string) string {
	host := (&url.URL{Host: address}).Hostname()
	if host == "localhost" || net.ParseIP(host).IsLoopback() {
		return "http"
	}
	return "https"
}
