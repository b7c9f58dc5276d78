package credentials

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// dockerEntry is the login for one registry in a Docker config file.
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
	entries, err := dockerEntries(secret)
	if err != nil {
		return nil, err
	}
	var logins []Login
	for address, entry := range entries {
		login, err := entry.login(address)
		if err != nil {
			return nil, err
		}
		logins = append(logins, login)
	}
	slices.SortFunc(logins, func(a, b Login) int {
		// In reverse order, a scope comes before the scopes that are prefixes of it.
		byScope := strings.Compare(b.Scope, a.Scope)
		return cmp.Or(byScope, strings.Compare(a.Username, b.Username), strings.Compare(a.Password, b.Password))
	})
	return logins, nil
}

// dockerEntries reads both the current format of a pull secret and the legacy one.
func dockerEntries(secret *corev1.Secret) (map[string]dockerEntry, error) {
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
	return config.Auths, nil
}

func (e dockerEntry) login(address string) (Login, error) {
	login := Login{
		Scope: scopeOf(address), Username: e.Username, Password: e.Password,
		IdentityToken: e.IdentityToken, RegistryToken: e.RegistryToken,
	}
	if e.Auth == "" {
		return login, nil
	}
	pair, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(e.Auth, "=\n"))
	username, password, isPair := strings.Cut(string(pair), ":")
	if err != nil || !isPair {
		return Login{}, errors.New(`an "auth" in it is not user:password in base64`)
	}
	login.Username, login.Password = username, password
	return login, nil
}

// scopeOf turns the address of a registry into a Scope. It accepts Docker's URLs, such as https://index.docker.io/v1/.
func scopeOf(address string) string {
	if _, rest, hasScheme := strings.Cut(address, "://"); hasScheme {
		address = rest
	}
	host, rest, _ := strings.Cut(address+"/", "/")
	rest = strings.TrimPrefix(strings.TrimPrefix(rest, "v1/"), "v2/")
	return path.Join(canonicalHost(host), rest)
}
