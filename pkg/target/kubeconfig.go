package target

import (
	"fmt"
	"net/url"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// KubeConfigError says why a kubeconfig is refused. It never quotes the Secret's content.
type KubeConfigError struct {
	Secret types.NamespacedName
	Cause  string
}

func (e *KubeConfigError) Error() string {
	return fmt.Sprintf("the kubeconfig in Secret %s is refused: %s", e.Secret, e.Cause)
}

func refuse(secret *corev1.Secret, cause string) error {
	return &KubeConfigError{Secret: types.NamespacedName{Namespace: secret.Namespace, Name: secret.Name}, Cause: cause}
}

// parseKubeConfig returns the current context's configuration, and the key that held it.
// It drops client-go's errors, which quote the file.
func parseKubeConfig(secret *corev1.Secret) (*rest.Config, string, error) {
	keys := []string{"kubeConfig", "value", "value.yaml"}
	at := slices.IndexFunc(keys, func(key string) bool { return len(secret.Data[key]) > 0 })
	if at < 0 {
		return nil, "", refuse(secret, `the Secret has neither the key "kubeConfig", "value" nor "value.yaml"`)
	}
	key := keys[at]
	text, _, decodeErr := transform.Bytes(unicode.BOMOverride(transform.Nop), secret.Data[key])
	file, err := clientcmd.Load(text)
	if decodeErr != nil || err != nil {
		return nil, "", refuse(secret, fmt.Sprintf("the key %q does not hold a kubeconfig in YAML or JSON", key))
	}
	// This comes first because merely validating a kubeconfig opens the files that it names.
	if cause := reachesOutside(file); cause != "" {
		return nil, "", refuse(secret, cause)
	}
	if cause := incomplete(file); cause != "" {
		return nil, "", refuse(secret, cause)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, "", refuse(secret, "the cluster or user of its current context is not valid")
	}
	config.UserAgent = userAgent
	return config, key, nil
}

// reachesOutside says how a kubeconfig would use the controller's programs or files. It covers unused
// entries too, since the same Secret may be handed to Flux.
func reachesOutside(file *clientcmdapi.Config) string {
	for _, user := range file.AuthInfos {
		switch {
		case user.Exec != nil:
			return "exec would run a program; use a token or client-certificate-data"
		case user.AuthProvider != nil:
			return "auth-provider is not supported; use a token or client-certificate-data"
		case user.TokenFile != "":
			return "tokenFile is a file path; use token"
		case user.ClientCertificate != "":
			return "client-certificate is a file path; use client-certificate-data"
		case user.ClientKey != "":
			return "client-key is a file path; use client-key-data"
		}
	}
	for _, cluster := range file.Clusters {
		if cluster.CertificateAuthority != "" {
			return "certificate-authority is a file path; use certificate-authority-data"
		}
	}
	return ""
}

func incomplete(file *clientcmdapi.Config) string {
	if file.CurrentContext == "" {
		return "it has no current-context"
	}
	context, ok := file.Contexts[file.CurrentContext]
	if !ok {
		return "its current-context is not among its contexts"
	}
	cluster, ok := file.Clusters[context.Cluster]
	if !ok {
		return "the cluster of its current context is not among its clusters"
	}
	if _, ok := file.AuthInfos[context.AuthInfo]; !ok && context.AuthInfo != "" {
		return "the user of its current context is not among its users"
	}
	server, err := url.Parse(cluster.Server)
	if err != nil || server.Host == "" || server.Scheme != "https" && server.Scheme != "http" {
		return "its server is not an http or https URL"
	}
	if server.User != nil {
		return "its server URL holds credentials, which belong under users"
	}
	return ""
}
