package cli

import (
	"errors"
	"io"
	"strings"
	"time"

	"strata.dev/strata/internal/screen"
	"strata.dev/strata/internal/view"
)

func (e *environment) screen(now time.Time) screen.Screen {
	s := screen.Screen{Terminal: e.terminal(), Now: now}
	s.Columns, _ = s.Size()
	return s
}

func writeLines(w io.Writer, lines []string) error {
	_, err := io.WriteString(w, strings.Join(lines, "\n")+"\n")
	return err
}

// display shows a changing view: redrawn on a terminal, and as a log of changes anywhere else.
type display struct {
	env    *environment
	canvas screen.Canvas
	log    screen.Log
	// warnings goes to standard error, for a command whose output is data.
	warnings screen.Log
}

func (e *environment) newDisplay() *display {
	return &display{env: e, canvas: screen.Canvas{Out: e.Out}, log: screen.Log{Out: e.Out}, warnings: screen.Log{Out: e.Err}}
}

func (d *display) show(m moment, lines func(screen.Screen) []string, facts []screen.Fact) error {
	s := d.env.screen(m.now)
	var notice []string
	for _, fact := range outageFacts(m) {
		notice, facts = append(s.Notice(fact.Text), ""), append(facts, fact)
	}
	if !s.Interactive {
		return d.log.Write(facts, m.now)
	}
	_, rows := s.Size()
	return d.canvas.Draw(append(notice, lines(s)...), rows)
}

// warn says that the data being printed is out of date, once for each outage.
func (d *display) warn(m moment) error { return d.warnings.Write(outageFacts(m), m.now) }

func outageFacts(m moment) []screen.Fact {
	if m.outage == nil {
		return nil
	}
	return []screen.Fact{{Subject: "connection", Text: "out of date, reconnecting: " + m.outage.Error()}}
}

func (d *display) showCluster(m moment, cluster view.Cluster) error {
	return d.show(m, func(s screen.Screen) []string { return s.Cluster(cluster) }, screen.ClusterFacts(cluster))
}

func (d *display) showAbsence(m moment, absence error) error {
	text := "waiting: " + absence.Error()
	return d.show(m, func(s screen.Screen) []string { return s.Notice(text) }, []screen.Fact{{Subject: "cluster", Text: text}})
}

// showOutcome shows the result of findCluster. A cluster that does not exist may yet come.
func (d *display) showOutcome(m moment, cluster view.Cluster, err error) error {
	switch {
	case errors.As(err, &notFoundError{}):
		return d.showAbsence(m, err)
	case err != nil:
		return err
	}
	return d.showCluster(m, cluster)
}
