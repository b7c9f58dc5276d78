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

// This file reads containerd's config.toml, to find the hosts that containerd would ask for a registry's images.

const containerdConfigFile = "/etc/containerd/config.toml"

// defaultHostsDirs are where containerd looks for hosts.toml files if config_path is not set.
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
		// A Module's registryTLS applies only to the image's own registry, and not to the node's mirrors.
		if e.url.Host == server {
			endpoints = append(endpoints, e.withRegistryTLS(request)...)
		} else {
			endpoints = append(endpoints, e)
		}
	}
	return endpoints, nil
}

// withRegistryTLS returns the endpoint, followed by the less secure variants that the Module's registryTLS allows.
// The variants have no login, because a Module must not be able to expose the node's credentials.
func (e *endpoint) withRegistryTLS(request *imagecache.Request) []*endpoint {
	var noLogin authn.AuthConfig
	variants := []*endpoint{e}
	if request.InsecureSkipTLSVerify && !e.skipVerify {
		unverified := *e
		unverified.skipVerify, unverified.login = true, noLogin
		if e.login == noLogin {
			variants = nil // The verified connection could not succeed where the unverified one fails.
		}
		variants = append(variants, &unverified)
	}
	if request.Insecure && e.url.Scheme == "https" {
		plain := *e
		plain.url, plain.login = &url.URL{Scheme: "http", Host: e.url.Host, Path: e.url.Path}, noLogin
		variants = append(variants, &plain)
	}
	return variants
}

// readRegistryConfig returns an empty config if the node has no config.toml, or if the file cannot be read.
// containerd 2 and containerd 1 keep the section under different plugin names.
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

// endpoints returns the configured hosts for a registry, whose own host is server.
// If config_path is set, it ignores the mirrors in config.toml, as containerd does.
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

// forHost returns the settings for a host. Their key in config.toml may be the host's name, or its URL.
func (c *registryConfig) forHost(host string) inlineConfig {
	return cmp.Or(c.Configs[host], c.Configs["https://"+host], c.Configs["http://"+host])
}

// inlineEndpoint returns the endpoint for an address that config.toml names.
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
		host.Client = clientCertificates{{certificate: tls.CertFile, key: tls.KeyFile}}
	}
	return host.endpoint(address, hostRoot, "/")
}

// defaultScheme returns the scheme that containerd uses for a mirror whose address has none.
func defaultScheme(address string) string {
	host := (&url.URL{Host: address}).Hostname()
	if host == "localhost" || net.ParseIP(host).IsLoopback() {
		return "http"
	}
	return "https"
}
