package target

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

const goodKubeConfig = `apiVersion: v1
kind: Config
current-context: second
contexts:
- {name: first, context: {cluster: first, user: first}}
- {name: second, context: {cluster: second, user: second}}
clusters:
- {name: first, cluster: {server: "https://127.0.0.1:1"}}
- {name: second, cluster: {server: "https://127.0.0.1:2"}}
users:
- {name: first, user: {token: hunter1}}
- {name: second, user: {token: hunter2}}
`

func secretWith(version string, data map[string]string) *corev1.Secret {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "org", Name: "prod-kubeconfig", ResourceVersion: version},
		Data:       map[string][]byte{},
	}
	for key, text := range data {
		secret.Data[key] = []byte(text)
	}
	return secret
}

func TestKubeConfigUsesTheCurrentContext(t *testing.T) {
	for name, c := range map[string]struct {
		data map[string]string
		key  string
	}{
		"kubeConfig before value": {map[string]string{"kubeConfig": goodKubeConfig, "value": "other"}, "kubeConfig"},
		"value":                   {map[string]string{"value": goodKubeConfig}, "value"},
		"value.yaml":              {map[string]string{"value.yaml": goodKubeConfig}, "value.yaml"},
		"BOM and CRLF":            {map[string]string{"value": "\ufeff" + strings.ReplaceAll(goodKubeConfig, "\n", "\r\n")}, "value"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			config, key, err := parseKubeConfig(secretWith("1", c.data))
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(key).To(Equal(c.key))
			g.Expect(config).To(And(HaveField("Host", "https://127.0.0.1:2"), HaveField("BearerToken", "hunter2")))
		})
	}
}

func TestRefusedKubeConfigsNameTheCauseAndQuoteNothing(t *testing.T) {
	const server = `server: "https://127.0.0.1:2"`
	for name, c := range map[string]struct{ old, with, cause string }{
		"empty":                  {goodKubeConfig, "", "neither the key"},
		"not YAML":               {"token: hunter2}", "token: [hunter2}", "does not hold a kubeconfig"},
		"wrong type":             {goodKubeConfig, "hunter2", "does not hold a kubeconfig"},
		"exec":                   {"token: hunter2", "exec: {command: hunter2}", "exec would run a program"},
		"exec in an unused user": {"token: hunter1", "exec: {command: hunter1}", "exec would run a program"},
		"auth provider":          {"token: hunter2", "auth-provider: {name: hunter2}", "auth-provider"},
		"token file":             {"token: hunter2", "tokenFile: hunter2", "tokenFile is a file path"},
		"certificate file":       {"token: hunter2", "client-certificate: hunter2", "client-certificate is a file path"},
		"key file":               {"token: hunter2", "client-key: hunter2", "client-key is a file path"},
		"authority file":         {server, server + ", certificate-authority: hunter2", "certificate-authority is a file path"},
		"bad authority":          {server, server + ", certificate-authority-data: aHVudGVy", "certificates or key"},
		"no current context":     {"current-context: second", "", "no current-context"},
		"unknown context":        {"current-context: second", "current-context: hunter2", "not among its contexts"},
		"unknown cluster":        {"cluster: second,", "cluster: hunter2,", "not among its clusters"},
		"unknown user":           {"user: second}", "user: hunter2}", "not among its users"},
		"no URL":                 {server, "server: hunter2", "not an http or https URL"},
		"password in the URL":    {server, `server: "https://me:hunter2@127.0.0.1:2"`, "holds credentials"},
		"two ways to log in":     {"token: hunter2", "token: hunter2, username: hunter2", "not valid"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			pool, err := NewPool(&rest.Config{Host: "https://127.0.0.1:1"})
			g.Expect(err).NotTo(HaveOccurred())
			_, err = pool.Remote(secretWith("1", map[string]string{"value": strings.Replace(goodKubeConfig, c.old, c.with, 1)}))
			g.Expect(err).To(BeAssignableToTypeOf(&KubeConfigError{}))
			g.Expect(err.Error()).To(And(ContainSubstring("org/prod-kubeconfig"), ContainSubstring(c.cause), Not(ContainSubstring("hunter"))))
		})
	}
}

// FuzzKubeConfig checks that no kubeconfig that is accepted can make client-go read a file or run a program.
func FuzzKubeConfig(f *testing.F) {
	for _, user := range []string{"token: hunter2", "exec: {command: sh}", "tokenFile: absent", "client-key: absent", "auth-provider: {name: oidc}"} {
		f.Add(strings.Replace(goodKubeConfig, "token: hunter2", user, 1))
	}
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		config, _, err := parseKubeConfig(secretWith("1", map[string]string{"value": text}))
		if err != nil {
			g.Expect(err).To(BeAssignableToTypeOf(&KubeConfigError{}))
			g.Expect(err.Error()).NotTo(ContainSubstring("hunter"))
			return
		}
		g.Expect(config.BearerTokenFile + config.CertFile + config.KeyFile + config.CAFile).To(BeEmpty())
		g.Expect(config.ExecProvider).To(BeNil())
		g.Expect(config.AuthProvider).To(BeNil())
	})
}
