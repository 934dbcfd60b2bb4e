package main

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"strata.dev/strata/integration/localcluster"
)

func TestTheJudgeFindsEachKindOfViolation(t *testing.T) {
	types := map[byte]localcluster.EventType{'+': localcluster.Created, '~': localcluster.Restarted, '!': localcluster.Ready, '-': localcluster.Deleted}
	const logs, metrics, policy = "east-logs", "east-metrics", "east-policy"
	twoAndOne := []string{"east-cni", "east-dns", "west-cni"}
	for _, test := range []struct {
		name    string
		effect  localcluster.EventType
		changed []string
		// history holds Deployments' events, each a sign from types and an App's name.
		history, violation string
	}{
		{"an install in order", localcluster.Created, []string{"east-cni", "east-shop"}, "+east-cni !east-cni +east-shop !east-shop", ""},
		{"an early start", localcluster.Created, []string{"east-cni", "east-shop"}, "+east-cni +east-shop !east-cni !east-shop", "started before"},
		{"a second restart", localcluster.Restarted, []string{logs}, "~east-logs !east-logs ~east-logs !east-logs", "Restarted once"},
		{"a reinstall", localcluster.Restarted, []string{logs}, "-east-logs +east-logs !east-logs", "Restarted once"},
		{"a bystander", localcluster.Restarted, nil, "~west-dns !west-dns", "had no change"},
		{"batches", localcluster.Restarted, []string{logs, metrics, policy}, "~east-logs ~east-metrics !east-logs !east-metrics ~east-policy !east-policy", ""},
		{"a batch too large", localcluster.Restarted, []string{logs, metrics, policy}, "~east-logs ~east-metrics ~east-policy !east-logs !east-metrics !east-policy", "more than 2 Apps"},
		{"clusters in turn", localcluster.Restarted, []string{"east-cni", "west-cni"}, "~east-cni !east-cni ~west-cni !west-cni", ""},
		{"clusters at once", localcluster.Restarted, []string{"east-cni", "west-cni"}, "~east-cni ~west-cni !east-cni !west-cni", "more than 1 clusters"},
		{"a second turn", localcluster.Restarted, twoAndOne, "~east-cni !east-cni ~west-cni !west-cni ~east-dns !east-dns", ""},
		{"a turn cut short", localcluster.Restarted, twoAndOne, "~east-cni ~east-dns !east-dns ~west-cni !east-cni !west-cni", "more than 1 clusters"},
		{"a teardown in reverse", localcluster.Deleted, []string{"east-cni", "east-shop"}, "-east-shop -east-cni", ""},
		{"core removed first", localcluster.Deleted, []string{"east-cni", "east-shop"}, "-east-cni -east-shop", "before shop was gone"},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := &round{effect: test.effect}
			r.changed = slices.DeleteFunc(newFleet().members, func(m *member) bool { return !slices.Contains(test.changed, m.name()) })
			var events localcluster.Events
			for _, word := range strings.Fields(test.history) {
				cluster, release, _ := strings.Cut(word[1:], "-")
				events = append(events, localcluster.Event{
					Type: types[word[0]], Kind: localcluster.Deployment, Namespace: cluster, Release: release, ResourceVersion: uint64(len(events)) + 1,
				})
			}

			err := judge(r, events, 0)

			if test.violation == "" {
				NewWithT(t).Expect(err).NotTo(HaveOccurred())
			} else {
				NewWithT(t).Expect(err).To(MatchError(ContainSubstring(test.violation)))
			}
		})
	}
}
