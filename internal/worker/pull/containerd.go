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

	"github.com/kernelmodules/kernel-modules/internal/worker/imagecache"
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
	TLS  inlineTLS        `toml:"tls"`
}

type inlineTLS struct {
	CAFile     string `toml:"ca_file"`
	CertFile   string `toml:"cert_file"`
	KeyFile    string `toml:"key_file"`
	SkipVerify bool   `toml:"insecure_skip_verify"`
}

// endpointsFor returns the hosts to try for a registry, in order.
func endpointsFor(hostRoot, registry string, request *imagecache.Request) ([]*endpoint, error) {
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
		// A Module's registryTLS is about its own registry, not about the node's mirrors.
		if e.url.Host == server {
			endpoints = append(endpoints, e.withRegistryTLS(request)...)
		} else {
			endpoints = append(endpoints, e)
		}
	}
	return endpoints, nil
}

// withRegistryTLS returns the ways to reach a host that a Module allows. The node's login goes only the node's own way.
func (e *endpoint) withRegistryTLS(request *imagecache.Request) []*endpoint {
	ways := []*endpoint{e}
	if request.InsecureSkipTLSVerify && !e.skipVerify {
		unverified := *e
		unverified.skipVerify, unverified.login = true, authn.AuthConfig{}
		if e.login == unverified.login {
			ways = nil // the node's way has nothing more to offer
		}
		ways = append(ways, &unverified)
	}
	if request.Insecure && e.url.Scheme == "https" {
		plain := *e
		plain.url, plain.login = &url.URL{Scheme: "http", Host: e.url.Host, Path: e.url.Path}, authn.AuthConfig{}
		ways = append(ways, &plain)
	}
	return ways
}

// readRegistryConfig returns an empty config if the node has none that can be read.
// containerd 1 and 2 keep it under different plugins.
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
	addresses := mirrors.Endpoints
	if c.forHost(server).TLS != (inlineTLS{}) {
		addresses = append(addresses, "https://"+server)
	}
	var endpoints []*endpoint
	for _, address := range addresses {
		e, err := c.inlineEndpoint(hostRoot, address)
		if err != nil {
			return nil, fmt.Errorf("reading the node's %s: %w", containerdConfigFile, err)
		}
		if !slices.ContainsFunc(endpoints, e.hasSameURL) {
			endpoints = append(endpoints, e)
		}
	}
	reachesServer := slices.ContainsFunc(endpoints, func(e *endpoint) bool { return e.url.Host == server })
	if reachesServer && hostsDir(hostRoot, defaultHostsDirs, registry) == "" {
		return endpoints, nil
	}
	rest, err := hostsEndpoints(hostRoot, defaultHostsDirs, registry, server)
	return append(endpoints, rest...), err
}

func (e *endpoint) hasSameURL(other *endpoint) bool {
	return e.url.String() == other.url.String()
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
