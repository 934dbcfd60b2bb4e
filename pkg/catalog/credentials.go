package catalog

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"oras.land/oras-go/v2/registry/remote/credentials"
)

// Credentials give access to one repository. Each part may be empty.
type Credentials struct {
	Username string
	Password string
	// CA holds PEM certificates that are trusted besides the system's.
	CA []byte
}

// String keeps the password out of anything that prints a Repository.
func (Credentials) String() string { return "[credentials]" }

type login struct{ username, password string }

// keyring says which login may go to which origin: a scheme, a host and a port.
type keyring struct {
	logins map[string]login
	ca     []byte
	roots  *x509.CertPool

	// repository and docker, the Docker config, are what the logins were chosen from.
	repository *url.URL
	docker     []byte
}

const (
	dockerHub      = "https://registry-1.docker.io:443"
	dockerHubRealm = "https://auth.docker.io:443"
)

var dockerHubAliases = []string{"https://docker.io:443", "https://index.docker.io:443", "https://registry.hub.docker.com:443"}

// origin returns where a request for address goes. Registries are reached by HTTPS.
func origin(address *url.URL) string {
	scheme, port := "https", "443"
	if address.Scheme == "http" {
		scheme, port = "http", "80"
	}
	found := scheme + "://" + net.JoinHostPort(strings.ToLower(address.Hostname()), cmp.Or(address.Port(), port))
	if slices.Contains(dockerHubAliases, found) {
		return dockerHub
	}
	return found
}

func newKeyring(repository *url.URL, secret map[string][]byte) (*keyring, error) {
	ring := &keyring{logins: map[string]login{}, ca: secret["ca.crt"], repository: repository}
	if len(ring.ca) > 0 {
		var err error
		if ring.roots, err = x509.SystemCertPool(); err != nil {
			ring.roots = x509.NewCertPool()
		}
		if !ring.roots.AppendCertsFromPEM(ring.ca) {
			return nil, errors.New("ca.crt holds no PEM certificate")
		}
	}
	if ring.docker = secret[corev1.DockerConfigJsonKey]; len(ring.docker) == 0 {
		ring.docker = secret["config.json"]
	}
	if err := ring.addDockerConfig(repository); err != nil {
		return nil, err
	}
	// A file that was made with echo ends in a newline, which no password does.
	own := login{strings.TrimRight(string(secret["username"]), "\r\n"), strings.TrimRight(string(secret["password"]), "\r\n")}
	if len(secret) > 0 && own == (login{}) && len(ring.docker) == 0 && len(ring.ca) == 0 {
		return nil, errors.New("it has none of the keys username, password, ca.crt and " + corev1.DockerConfigJsonKey)
	}
	if own == (login{}) {
		own.username = repository.User.Username()
		own.password, _ = repository.User.Password()
	}
	ring.grant(repository, cmp.Or(own, ring.logins[origin(repository)]))
	return ring, nil
}

// forRegistry returns the keyring for a registry that the repository's index points to. The Docker config is read for
// that address, as it would be for a Catalog of it. The repository's own login stays with its host.
func (k *keyring) forRegistry(address *url.URL) *keyring {
	ring := *k
	ring.logins = map[string]login{}
	_ = ring.addDockerConfig(address) // newKeyring has read the same text.
	ring.grant(address, ring.logins[origin(address)])
	ring.grant(k.repository, k.logins[origin(k.repository)])
	return &ring
}

// grant lets a login, if there is one, go to a repository's own origins.
func (k *keyring) grant(repository *url.URL, own login) {
	if own != (login{}) {
		for _, o := range ownOrigins(repository) {
			k.logins[o] = own
		}
	}
}

// ownOrigins returns the origins that count as the repository's own.
func ownOrigins(repository *url.URL) []string {
	all := []string{origin(repository)}
	switch {
	case all[0] == dockerHub:
		all = append(all, dockerHubRealm)
	case repository.Scheme == "http" && repository.Port() == "":
		// The usual redirect to HTTPS.
		all = append(all, origin(&url.URL{Scheme: "https", Host: repository.Host}))
	case repository.Scheme == "oci" && isLoopback(repository):
		all = append(all, origin(&url.URL{Scheme: "http", Host: repository.Host}))
	}
	return all
}

func (k *keyring) addDockerConfig(repository *url.URL) error {
	if len(k.docker) == 0 {
		return nil
	}
	var config struct{ Auths map[string]json.RawMessage }
	if json.Unmarshal(k.docker, &config) != nil {
		return errors.New("the Docker config is not valid JSON")
	}
	// Sorted, so that of two entries for one host the one with the longer path wins, and always the same one.
	for _, server := range slices.Sorted(maps.Keys(config.Auths)) {
		// oras gets one entry at a time. Of a whole config it keeps a random entry per host, whatever its scheme and path,
		// and so would send one team's login to another's repository. Its memory store runs no helper and reads no file.
		store, err := credentials.NewMemoryStoreFromDockerConfig(fmt.Appendf(nil, `{"auths":{"host":%s}}`, config.Auths[server]))
		if err != nil {
			// oras' error quotes the password.
			return errors.New("an auth entry of the Docker config is not the base64 of username:password")
		}
		found, _ := store.Get(context.Background(), "host") // A store in memory does not fail.
		if !strings.Contains(server, "://") {
			server = "https://" + server
		}
		address, err := url.Parse(server)
		if err != nil || !covers(address.Path, repository.Path) {
			continue
		}
		if strings.EqualFold(address.Host, repository.Host) {
			address.Scheme = repository.Scheme
		}
		k.logins[origin(address)] = login{found.Username, found.Password}
	}
	return nil
}

// covers reports whether a Docker config's entry with this path is meant for the repository's path.
func covers(entry, repository string) bool {
	entry = strings.TrimSuffix(entry, "/")
	return entry == "/v1" || entry == "/v2" || strings.HasPrefix(repository+"/", entry+"/")
}

func (k *keyring) credentials(address *url.URL) Credentials {
	found := k.logins[origin(address)]
	return Credentials{Username: found.username, Password: found.password, CA: k.ca}
}

func isLoopback(address *url.URL) bool {
	return address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
}
