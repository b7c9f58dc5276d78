// Package credentials reads pull secrets, and defines the format in which their logins reach the workers.
//
// A worker may not read Secrets in a Module's namespace. The hooks therefore copy each Module's logins into the
// project's own namespace, and from there to the nodes that the Module selects, encrypted for each node.
package credentials

import (
	"path"
	"strings"
)

const (
	// SecretName is the name of the only Secret that workers may read. It has each Module's Set, without Logins.
	SecretName = "pull-secrets"
	// LoginsSecretName is the name of the Secret that has each Module's Logins. Only the hooks read it.
	LoginsSecretName = "registry-logins"
)

// Set holds what a worker needs from the cluster to pull one Module's images.
type Set struct {
	// Logins are in the order in which to try them.
	Logins []Login `json:"logins,omitempty"`
	// LoginsVersion is set if the Module has logins, which a node gets separately. It changes whenever they do.
	LoginsVersion string `json:"loginsVersion,omitempty"`
	// Services has the address of each registry that is a Service of the cluster, by the host name in the image.
	// A worker does not use the cluster's DNS, which may be waiting for a kernel module.
	Services map[string]string `json:"services,omitempty"`
	// Store is set if an image is in the cluster's store. Its login is among Logins.
	Store Store `json:"store,omitzero"`
	// Problems explains why some logins or addresses are missing. The worker shows these messages if a pull fails.
	Problems []string `json:"problems,omitempty"`
}

// Login is one entry of a pull secret.
type Login struct {
	// Scope is a registry's host, which may contain wildcards. A path may follow it.
	Scope         string `json:"scope"`
	Username      string `json:"username,omitempty"`
	Password      string `json:"password,omitempty"`
	IdentityToken string `json:"identityToken,omitempty"`
	RegistryToken string `json:"registryToken,omitempty"`
}

// ServesRegistry reports whether the login applies to any repository of a registry.
func (l *Login) ServesRegistry(registry string) bool {
	pattern, _, _ := strings.Cut(l.Scope, "/")
	// As in the kubelet, a wildcard matches only one label of a host name. path.Match gives that result if each label
	// and the port become an element of a path. The brackets of an IPv6 address must not be read as a pattern.
	asPath := strings.NewReplacer(".", "/", ":", "/:")
	escapeBrackets := strings.NewReplacer("[", `\[`, "]", `\]`)
	pattern = escapeBrackets.Replace(asPath.Replace(pattern))
	matches, _ := path.Match(pattern, asPath.Replace(canonicalHost(registry)))
	return matches
}

// Serves reports whether the login applies to a repository.
func (l *Login) Serves(registry, repository string) bool {
	_, prefix, _ := strings.Cut(l.Scope, "/")
	return l.ServesRegistry(registry) && (prefix == "" || strings.HasPrefix(repository+"/", prefix+"/"))
}

// canonicalHost gives all of Docker Hub's hosts the same name.
func canonicalHost(host string) string {
	if host == "index.docker.io" || host == "registry-1.docker.io" {
		return "docker.io"
	}
	return host
}
