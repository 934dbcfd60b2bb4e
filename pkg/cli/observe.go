package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/pkg/internal/live"
	"strata.dev/strata/pkg/internal/screen"
	"strata.dev/strata/pkg/internal/view"
)

// frameInterval is the least time between two looks at a feed, so that a burst of changes costs one.
const frameInterval = 100 * time.Millisecond

// openFeed reads all that the user may see, which is at least the given namespace.
func (e *environment) openFeed(ctx context.Context, namespace string) (*live.Feed, error) {
	config, err := e.restConfig()
	if err != nil {
		return nil, err
	}
	return live.Open(ctx, config, namespace)
}

func (e *environment) screen(now time.Time) screen.Screen {
	s := screen.Screen{Terminal: e.terminal(), Now: now}
	s.Columns, _ = s.Size()
	return s
}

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

func writeLines(w io.Writer, lines []string) error {
	_, err := io.WriteString(w, strings.Join(lines, "\n")+"\n")
	return err
}

// notFoundError is an App or a cluster that does not exist, or not yet.
type notFoundError struct{ error }

// choose finds the key among those that exist. With no namespace it takes the only one of that name.
func choose(k kind, key types.NamespacedName, existing []types.NamespacedName) (types.NamespacedName, error) {
	var namespaces []string
	for _, other := range existing {
		if other.Name == key.Name {
			namespaces = append(namespaces, other.Namespace)
		}
	}
	switch {
	case slices.Contains(namespaces, key.Namespace):
		return key, nil
	case key.Namespace != "" && len(namespaces) > 0:
		return key, notFoundError{fmt.Errorf("no %s is named %s in the namespace %s; try -n %s",
			k.noun, key.Name, key.Namespace, strings.Join(namespaces, " or -n "))}
	case key.Namespace != "":
		return key, notFoundError{fmt.Errorf("no %s is named %s in the namespace %s", k.noun, key.Name, key.Namespace)}
	case len(namespaces) == 0:
		return key, notFoundError{fmt.Errorf("no %s is named %s in any namespace", k.noun, key.Name)}
	case len(namespaces) > 1:
		return key, usagef("there is one %s named %s in each of %s: choose with -n", k.noun, key.Name, strings.Join(namespaces, ", "))
	}
	key.Namespace = namespaces[0]
	return key, nil
}

func (e *environment) findCluster(m *view.Model, key types.NamespacedName) (view.Cluster, error) {
	key, err := choose(clusterKind, key, m.Clusters())
	cluster, _ := m.Cluster(key)
	e.shell().Adapt(cluster.Fixes)
	return cluster, err
}

func keyOfCluster(c view.Cluster) types.NamespacedName {
	return types.NamespacedName{Namespace: c.Namespace, Name: c.Name}
}

// moment is one look at a feed.
type moment struct {
	objects view.Objects
	now     time.Time
	// outage says why the objects may be out of date.
	outage error
}

func (m moment) model() *view.Model { return view.New(m.objects, m.now) }

// verified returns the model, having checked that no input of the cluster's Apps is newer than their statuses.
// That takes a request for each input, so a view that is redrawn does without.
func (m moment) verified(ctx context.Context, feed *live.Feed, cluster types.NamespacedName) (*view.Model, error) {
	model := m.model()
	trust, known := model.Trust(cluster)
	if !known {
		return model, nil
	}
	var err error
	if m.objects.Outdated, err = feed.Outdated(ctx, model.AppsOf(cluster), trust); len(m.objects.Outdated) > 0 {
		model = m.model()
	}
	return model, err
}

// follow calls look at every change and every second, until it is done or fails, or the context ends.
func follow(ctx context.Context, feed *live.Feed, look func(moment) (done bool, err error)) error {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() { defer close(stopped); feed.Follow(ctx) }()
	defer func() { cancel(); <-stopped }()

	for {
		changed := feed.Changed()
		objects, outage := feed.Objects()
		if live.Denied(outage) {
			return outage
		}
		if done, err := look(moment{objects, time.Now(), outage}); done || err != nil {
			return err
		}
		if !live.Await(ctx, changed, frameInterval, time.Second) {
			return ctx.Err()
		}
	}
}

// display shows a changing view: redrawn on a terminal, and as a log of changes anywhere else.
type display struct {
	env    *environment
	canvas screen.Canvas
	log    screen.Log
}

func (e *environment) newDisplay() *display {
	return &display{env: e, canvas: screen.Canvas{Out: e.Out}, log: screen.Log{Out: e.Out}}
}

func (d *display) show(m moment, lines func(screen.Screen) []string, facts []screen.Fact) error {
	s := d.env.screen(m.now)
	var notice []string
	if m.outage != nil {
		text := "out of date, reconnecting: " + m.outage.Error()
		notice, facts = append(s.Notice(text), ""), append(facts, screen.Fact{Subject: "connection", Text: text})
	}
	if !s.Interactive {
		return d.log.Write(facts, m.now)
	}
	_, rows := s.Size()
	return d.canvas.Draw(append(notice, lines(s)...), rows)
}

func (d *display) showCluster(m moment, cluster view.Cluster) error {
	return d.show(m, func(s screen.Screen) []string { return s.Cluster(cluster) }, screen.ClusterFacts(cluster))
}

func (d *display) showAbsence(m moment, absence error) error {
	text := "waiting: " + absence.Error()
	return d.show(m, func(s screen.Screen) []string { return s.Notice(text) }, []screen.Fact{{Subject: "cluster", Text: text}})
}
