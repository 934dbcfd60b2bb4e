package install

import (
	"bufio"
	"net/http"
	"os"
	"os/exec"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"strata.dev/strata/integration/internal/bootstrap"
	"strata.dev/strata/integration/internal/process"
)

// dashboard runs the dashboard's Deployment, and visits it as its probes and its viewers would.
func (s *site) dashboard() {
	ctx := s.t.Context()
	deployment, err := s.Clientset.AppsV1().Deployments(home).Get(ctx, "strata-dashboard", metav1.GetOptions{})
	s.must(err)
	address, err := process.FreeAddress()
	s.must(err)
	container := s.container(deployment)
	container.SetFlags("--listen=" + address)
	cmd := exec.CommandContext(ctx, container.Binary, container.Args...)
	cmd.Dir, cmd.Env, cmd.Stderr = container.Dir, append(os.Environ(), container.Env...), s.t.Output()
	running, err := process.Start(cmd)
	s.must(err)
	defer running.Kill()

	// visit returns the status and the first line: the fleet is streamed for as long as the viewer stays.
	visit := func(path, token string) (string, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, http.NoBody)
		s.must(err)
		request.Host = "strata.example.com"
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return "", err
		}
		defer func() { _ = response.Body.Close() }()
		line, _ := bufio.NewReader(response.Body).ReadString('\n')
		return response.Status + " " + line, nil
	}
	token := func(account string) string {
		config, err := s.ServiceAccountConfig(ctx, home, account)
		s.must(err)
		return config.BearerToken
	}

	pod := deployment.Spec.Template.Spec.Containers[0]
	s.Eventually(visit).WithArguments(pod.LivenessProbe.HTTPGet.Path, "").Should(HavePrefix("200"))
	s.Expect(visit(pod.ReadinessProbe.HTTPGet.Path, "")).To(HavePrefix("200"))
	s.Expect(visit("/api/fleet", "")).To(HavePrefix("401"))
	s.Expect(visit("/api/fleet", token("strata-dashboard"))).To(HavePrefix("403"))

	s.kubectl("create", "clusterrolebinding", "viewer", "--clusterrole=strata-viewer", "--serviceaccount="+home+":viewer")
	s.Eventually(visit).WithArguments("/api/fleet", token("viewer")).Should(SatisfyAll(HavePrefix("200"), ContainSubstring(bootstrap.Namespace)))
}
