package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/kube"
	"strata.dev/strata/internal/view"
)

// environment is what every command is given: the streams, and kubectl's flags.
type environment struct {
	Streams
	// plugin is set if the program was started by kubectl.
	plugin bool

	kubeconfig    string
	context       string
	namespace     string // -n as given; see currentNamespace
	allNamespaces bool
}

func (e *environment) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&e.kubeconfig, "kubeconfig", "", "path to the kubeconfig file (default: $KUBECONFIG, else ~/.kube/config)")
	flags.StringVar(&e.context, "context", "", "the kubeconfig context to use")
	flags.StringVarP(&e.namespace, "namespace", "n", "", "the namespace to look in (default: the context's)")
	flags.BoolVarP(&e.allNamespaces, "all-namespaces", "A", false, "look in all namespaces")
	completeFlag(root, "context", e.completeContexts)
	completeFlag(root, "namespace", e.completeNamespaces)
}

// terminal says what standard output can show.
func (e *environment) terminal() console.Terminal { return console.Detect(e.Out) }

// shell spells a suggested command so that it reaches the same cluster as this one.
func (e *environment) shell() view.Shell {
	shell := view.Shell{Plugin: e.plugin}
	if e.kubeconfig != "" {
		shell.Flags += " --kubeconfig " + view.Quote(e.kubeconfig)
	}
	if e.context != "" {
		shell.Flags += " --context " + view.Quote(e.context)
	}
	return shell
}

func (e *environment) restConfig() (*rest.Config, error) {
	config, err := kube.Config(e.kubeconfig, e.context)
	if err != nil {
		return nil, err
	}
	config.UserAgent = "strata/" + Version()
	config.QPS = -1
	config.WarningHandler = rest.NewWarningWriter(e.Err, rest.WarningWriterOptions{Deduplicate: true})
	return config, nil
}

// currentNamespace is -n, else the context's namespace, else "default". It pays no heed to -A.
func (e *environment) currentNamespace() (string, error) {
	if e.namespace != "" {
		return e.namespace, nil
	}
	namespace, _, err := kube.Kubeconfig(e.kubeconfig, e.context).Namespace()
	if err != nil {
		return "", fmt.Errorf("read the kubeconfig: %w", err)
	}
	return namespace, nil
}

// listNamespace is the namespace to list in: "" under -A, which beats -n as it does in kubectl.
func (e *environment) listNamespace() (string, error) {
	if e.allNamespaces {
		return "", nil
	}
	return e.currentNamespace()
}

// client connects with the user's kubeconfig.
func (e *environment) client() (client.Client, error) {
	config, err := e.restConfig()
	if err != nil {
		return nil, err
	}
	c, err := kube.NewClient(config, client.Options{})
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", config.Host, err)
	}
	return c, nil
}

// listError explains a failure to list one of Strata's kinds. A list is only "not found" if its CRD is.
func listError(plural string, err error) error {
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("this cluster does not serve %s: install Strata's CRDs, or check --context", plural)
	}
	return fmt.Errorf("list %s: %w", plural, err)
}
