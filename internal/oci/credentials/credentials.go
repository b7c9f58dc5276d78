// Package credentials describes how registry credentials get from a Module's namespace to the workers.
package credentials

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// SecretName is the one Secret that workers may read.
const SecretName = "pull-secrets"

// Key returns the key of that Secret that holds a Module's Set.
func Key(module v1beta1.ModuleRef) string {
	sum := sha256.Sum256([]byte(module.String()))
	return fmt.Sprintf("pull-secret-%x", sum[:10])
}

// Set holds the credentials of one Module.
type Set struct {
	// Logins are in the order in which to try them.
	Logins []Login `json:"logins,omitempty"`
	// Problems says why some are missing. It is shown if a pull fails.
	Problems []string `json:"problems,omitempty"`
}

// Login is one entry of a pull secret.
type Login struct {
	// Scope is a registry, which may hold wildcards, and perhaps a path in it.
	Scope         string `json:"scope"`
	Username      string `json:"username,omitempty"`
	Password      string `json:"password,omitempty"`
	IdentityToken string `json:"identityToken,omitempty"`
	RegistryToken string `json:"registryToken,omitempty"`
}

// ServesRegistry reports whether the login is for anything in a registry.
func (l *Login) ServesRegistry(registry string) bool {
	pattern, _, _ := strings.Cut(l.Scope, "/")
	// As for the kubelet, a wildcard stands for one label of a name and no more.
	asPath := strings.NewReplacer(".", "/", ":", "/:", "[", `\[`, "]", `\]`).Replace
	matches, _ := path.Match(asPath(pattern), strings.NewReplacer(".", "/", ":", "/:").Replace(canonicalHost(registry)))
	return matches
}

// Serves reports whether the login is for a repository.
func (l *Login) Serves(registry, repository string) bool {
	_, prefix, _ := strings.Cut(l.Scope, "/")
	return l.ServesRegistry(registry) && (prefix == "" || strings.HasPrefix(repository+"/", prefix+"/"))
}

func canonicalHost(host string) string {
	if host == "index.docker.io" || host == "registry-1.docker.io" {
		return "docker.io"
	}
	return host
}

type dockerEntry struct {
	Username      string `json:"username"`
	Password      string `json:"password"`
	Auth          string `json:"auth"`
	IdentityToken string `json:"identitytoken"`
	RegistryToken string `json:"registrytoken"`
}

// FromSecret returns the logins of a pull secret, the most specific first.
// Its errors never quote the Secret's content.
func FromSecret(secret *corev1.Secret) ([]Login, error) {
	var config struct {
		Auths map[string]dockerEntry `json:"auths"`
	}
	var err error
	if data, ok := secret.Data[corev1.DockerConfigJsonKey]; ok {
		err = json.Unmarshal(data, &config)
	} else if data, ok := secret.Data[corev1.DockerConfigKey]; ok {
		err = json.Unmarshal(data, &config.Auths)
	} else {
		return nil, errors.New("it has no key " + corev1.DockerConfigJsonKey)
	}
	if err != nil {
		return nil, errors.New("it does not hold a Docker config file")
	}
	var logins []Login
	for address, entry := range config.Auths {
		login := Login{Scope: scopeOf(address), Username: entry.Username, Password: entry.Password, IdentityToken: entry.IdentityToken, RegistryToken: entry.RegistryToken}
		if entry.Auth != "" {
			pair, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(entry.Auth, "=\n"))
			var ok bool
			if login.Username, login.Password, ok = strings.Cut(string(pair), ":"); err != nil || !ok {
				return nil, errors.New(`an "auth" in it is not user:password in base64`)
			}
		}
		logins = append(logins, login)
	}
	slices.SortFunc(logins, func(a, b Login) int {
		return cmp.Or(strings.Compare(b.Scope, a.Scope), strings.Compare(a.Username, b.Username), strings.Compare(a.Password, b.Password))
	})
	return logins, nil
}

// scopeOf accepts the forms that Docker has written, such as https://index.docker.io/v1/.
func scopeOf(address string) string {
	if _, rest, hasScheme := strings.Cut(address, "://"); hasScheme {
		address = rest
	}
	host, rest, _ := strings.Cut(address+"/", "/")
	rest = strings.TrimPrefix(strings.TrimPrefix(rest, "v1/"), "v2/")
	return path.Join(canonicalHost(host), rest)
}
