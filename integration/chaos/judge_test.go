package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"strata.dev/strata/integration/localcluster"
)

// script builds a round and its history from words. A word is a time that passes, such as 6s, or a step and an App's
// name, such as start:cni or ready:west-cni. The cluster east is the default.
type script struct {
	round
	history   localcluster.Events
	now       time.Time
	revisions map[*member]int
	running   map[*member]string
}

func newScript(t *testing.T, effect localcluster.EventType, words string) *script {
	s := &script{
		round: round{members: newFleet().members, effect: effect, editedAt: map[*member]uint64{}},
		now:   time.Unix(0, 0), revisions: map[*member]int{}, running: map[*member]string{},
	}
	for _, m := range s.members {
		if m.version = "old"; effect != localcluster.Created {
			s.do("deliver", m)
		}
	}
	s.now = s.now.Add(time.Minute)
	s.began, s.mark = s.now, s.history.Last().ResourceVersion
	for word := range strings.FieldsSeq(words) {
		step, name, _ := strings.Cut(word, ":")
		i := slices.IndexFunc(s.members, func(m *member) bool { return m.name() == name || m.name() == "east-"+name })
		if span, err := time.ParseDuration(word); err == nil {
			s.now = s.now.Add(span)
		} else if i < 0 || !s.do(step, s.members[i]) {
			t.Fatalf("%q is no step", word)
		}
	}
	return s
}

func (s *script) do(step string, m *member) bool {
	from := s.history.Last().ResourceVersion
	byHand := func(kind harm) {
		s.damage = append(s.damage, damage{kind, m, from, s.history.Last().ResourceVersion, s.now})
	}
	switch step {
	case "edit":
		m.version, s.editedAt[m], s.changed = "new", from, append(s.changed, m)
	case "start":
		s.revisions[m]++
		s.add(m, localcluster.Event{Type: localcluster.Created, Kind: localcluster.ReleaseRecord, Revision: s.revisions[m], Status: "pending"})
	case "apply":
		s.write(m, m.version)
	case "applyOld":
		s.write(m, "old")
	case "ready":
		s.workload(m, localcluster.Ready)
	case "close":
		s.add(m, localcluster.Event{Type: localcluster.Updated, Kind: localcluster.ReleaseRecord, Revision: s.revisions[m], Status: "deployed"})
	case "begin":
		return s.do("start", m) && s.do("apply", m)
	case "end":
		return s.do("ready", m) && s.do("close", m)
	case "deliver":
		return s.do("begin", m) && s.do("end", m)
	case "uninstall":
		s.remove(m)
	case "crash":
		byHand(crashWorkload)
	case "delete":
		s.workload(m, localcluster.Deleted)
		byHand(deleteWorkload)
	case "setImage":
		s.workload(m, localcluster.Restarted)
		byHand(editWorkload)
	case "restore":
		s.write(m, m.version)
		byHand(mended)
	case "remove":
		s.remove(m)
		byHand(removeRelease)
	case "wipe":
		for _, other := range s.members {
			if other.cluster == m.cluster {
				s.remove(other)
			}
		}
		byHand(replaceCluster)
	default:
		return false
	}
	return true
}

func (s *script) write(m *member, version string) {
	what := localcluster.Restarted
	if s.running[m] == "" {
		what = localcluster.Created
	}
	s.running[m] = version
	s.workload(m, what)
}

func (s *script) remove(m *member) {
	for s.workload(m, localcluster.Deleted); s.revisions[m] > 0; s.revisions[m]-- {
		s.add(m, localcluster.Event{Type: localcluster.Deleted, Kind: localcluster.ReleaseRecord, Revision: s.revisions[m]})
	}
}

func (s *script) workload(m *member, what localcluster.EventType) {
	if s.add(m, localcluster.Event{Type: what, Kind: localcluster.Deployment, Version: s.running[m]}); what == localcluster.Deleted {
		delete(s.running, m)
	}
}

func (s *script) add(m *member, e localcluster.Event) {
	s.now = s.now.Add(time.Millisecond)
	e.Namespace, e.Name, e.Release, e.ResourceVersion, e.Time = m.cluster, m.release, m.release, uint64(len(s.history))+1, s.now
	s.history = append(s.history, e)
}

func TestTheJudgeFindsEachKindOfViolation(t *testing.T) {
	const (
		install, upgrade, teardown = localcluster.Created, localcluster.Restarted, localcluster.Deleted

		core      = "edit:cni edit:dns edit:logs "
		three     = "edit:logs edit:metrics edit:policy "
		both      = "edit:cni edit:west-cni "
		reinstall = "deliver:ingress deliver:logs deliver:metrics deliver:policy deliver:blog deliver:shop"
		unfit     = "before east-cni had its release and was healthy"
		unready   = "before the change of east-cni was ready"
	)
	for _, test := range []struct {
		name             string
		effect           localcluster.EventType
		words, violation string
	}{
		{"an install in order", install, core + "deliver:cni deliver:dns deliver:logs", ""},
		{"an early install", install, core + "deliver:dns begin:cni deliver:logs end:cni", unready},
		{"an early upgrade", upgrade, "edit:cni edit:shop deliver:shop deliver:cni", unready},

		{"Pods die before the edit", upgrade, "crash:cni edit:shop deliver:shop", unfit},
		{"a workload goes before the edit", upgrade, "delete:cni edit:shop deliver:shop", unfit},
		{"a release goes before the edit", upgrade, "remove:cni edit:shop deliver:shop deliver:cni", unfit},
		{"a release is not back yet", upgrade, "remove:cni edit:shop begin:cni ready:cni deliver:shop close:cni", unfit},
		{"a release is back", upgrade, "remove:cni edit:shop deliver:cni deliver:shop", ""},
		{"a workload is back", upgrade, "delete:cni edit:shop restore:cni ready:cni deliver:shop", ""},
		{"a workload is back, but not ready", upgrade, "delete:cni edit:shop restore:cni deliver:shop", unfit},
		{"another cluster's Pods die", upgrade, "crash:west-cni edit:shop deliver:shop", ""},
		{"Pods die in the same layer", upgrade, "crash:blog edit:shop deliver:shop", ""},
		{"a reading that is young enough", upgrade, "edit:shop ready:cni crash:cni 4990ms deliver:shop", ""},
		{"a reading that is too old", upgrade, "edit:shop ready:cni crash:cni 5010ms deliver:shop", unfit},
		{"a change that has begun", upgrade, "edit:shop start:shop crash:cni 9s deliver:shop", ""},
		{"a retry whose record is gone", upgrade, "edit:shop start:shop crash:cni 9s remove:shop deliver:shop", unfit},
		{"a change that supersedes a reinstall", upgrade, "remove:shop begin:shop crash:cni edit:shop deliver:shop", unfit},
		{"a reinstall before the earlier change", upgrade, "remove:shop edit:cni edit:shop start:shop applyOld:shop end:shop deliver:cni deliver:shop", ""},

		{"a new cluster in order", upgrade, "wipe:cni deliver:cni deliver:dns " + reinstall, ""},
		{"a new cluster without core", upgrade, "wipe:cni " + reinstall, unfit},
		{"a new cluster just after a reading", upgrade, "edit:shop wipe:cni deliver:shop", ""},
		{"a new cluster long after a delivery", upgrade, "edit:shop deliver:shop 6s wipe:cni deliver:shop", unfit},

		{"an edit by hand of what runs", upgrade, "setImage:cni edit:shop deliver:shop", ""},
		{"an edit by hand during an upgrade", upgrade, "edit:cni edit:shop begin:cni setImage:cni end:cni deliver:shop", unready},
		{"an edit by hand that is undone", upgrade, "edit:cni edit:shop begin:cni setImage:cni ready:cni apply:cni end:cni deliver:shop", ""},
		{"an edit by hand during a reinstall", upgrade, "remove:cni edit:shop begin:cni setImage:cni end:cni deliver:shop", unfit},

		{"a second restart", upgrade, "edit:logs deliver:logs deliver:logs", "Restarted once"},
		{"a reinstall", upgrade, "edit:logs uninstall:logs deliver:logs", "Restarted once"},
		{"a bystander", upgrade, "deliver:west-dns", "west-dns had no change"},
		{"a redeploy of what is dead", upgrade, "crash:cni deliver:cni", "east-cni had no change"},
		{"a deleted workload is recreated", upgrade, "delete:cni apply:cni", "east-cni had no change"},
		{"an uninstall above a degraded layer", upgrade, "crash:cni uninstall:shop", "east-shop had no change"},
		{"a removed release is deployed twice", upgrade, "remove:cni deliver:cni deliver:cni", "may be written 1 times"},

		{"batches", upgrade, three + "begin:logs begin:metrics end:logs end:metrics deliver:policy", ""},
		{"a batch too large", upgrade, three + "begin:logs begin:metrics deliver:policy end:logs end:metrics", "more than 2 Apps"},
		{"a reinstall beside a batch", upgrade, three + "remove:policy begin:logs begin:metrics deliver:policy end:logs end:metrics", ""},
		{"a recovery after a batch", upgrade, three + "deliver:logs deliver:metrics crash:logs crash:metrics deliver:policy ready:logs ready:metrics", ""},
		{"clusters in turn", upgrade, both + "deliver:cni deliver:west-cni", ""},
		{"clusters at once", upgrade, both + "begin:cni deliver:west-cni end:cni", "more than 1 clusters"},
		{"a second turn", upgrade, both + "edit:dns deliver:cni deliver:west-cni deliver:dns", ""},
		{"a turn cut short", upgrade, both + "edit:dns begin:cni deliver:dns deliver:west-cni end:cni", "more than 1 clusters"},

		{"a teardown in reverse", teardown, "edit:cni edit:shop uninstall:shop uninstall:cni", ""},
		{"core removed first", teardown, "edit:cni edit:shop uninstall:cni uninstall:shop", "before shop was gone"},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newScript(t, test.effect, test.words)

			err := judge(&s.round, s.history, &tally{})

			if test.violation == "" {
				NewWithT(t).Expect(err).NotTo(HaveOccurred())
			} else {
				NewWithT(t).Expect(err).To(MatchError(ContainSubstring(test.violation)))
			}
		})
	}
}

func TestTheJudgeCountsStarts(t *testing.T) {
	g, counted := NewWithT(t), tally{}
	s := newScript(t, localcluster.Restarted, "edit:cni edit:logs edit:blog edit:shop deliver:cni start:logs deliver:logs "+
		"crash:dns deliver:blog ready:dns deliver:shop")

	g.Expect(judge(&s.round, s.history, &counted)).To(Succeed())

	g.Expect(counted).To(Equal(tally{judged: 3, afterDamage: 2, excused: 1, retries: 1}))
}
