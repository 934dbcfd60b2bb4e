package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"
)

// program is a process whose use of the machine is measured.
type program struct {
	name string
	pid  int
	// workers, if it has any, is the most memory that they have held.
	workers *atomic.Int64
}

// cost is what a program has used.
type cost struct {
	name string
	cpu  time.Duration
	// peak is its highest resident size since it started, in bytes. Like cpu, it includes its workers.
	peak int64
	// workers is their part of peak.
	workers int64
}

// request is a kind of API request.
type request struct {
	verb, resource string
	succeeded      bool
}

func (r request) writes() bool { return r.verb != "GET" && r.verb != "LIST" && r.verb != "WATCH" }

// usage is what has been used up to a moment, or between two.
type usage struct {
	at          time.Time
	length      time.Duration
	controllers []cost
	// platform is the API server, etcd, and this process with its simulator.
	platform []cost
	requests map[request]int
}

func (b *bench) sample(ctx context.Context) (*usage, error) {
	platform := []program{{name: "kube-apiserver"}, {name: "etcd"}, {name: "simulator", pid: os.Getpid()}}
	for i := range platform[:2] {
		text, err := os.ReadFile(filepath.Join(b.cluster.Dir, platform[i].name+".pid"))
		if err == nil {
			platform[i].pid, err = strconv.Atoi(strings.TrimSpace(string(text)))
		}
		if err != nil {
			return nil, fmt.Errorf("finding %s: %w", platform[i].name, err)
		}
	}
	u := &usage{at: time.Now()}
	var err error
	if u.controllers, err = costsOf(b.controllers); err != nil {
		return nil, err
	}
	if u.platform, err = costsOf(platform); err != nil {
		return nil, err
	}
	metrics, err := b.cluster.Clientset.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the API server's metrics: %w", err)
	}
	u.requests = countRequests(string(metrics))
	return u, nil
}

func (u *usage) since(before *usage) *usage {
	subtract := func(after, before []cost) []cost {
		costs := make([]cost, len(after))
		for i, c := range after {
			costs[i] = cost{c.name, c.cpu - before[i].cpu, c.peak, c.workers}
		}
		return costs
	}
	difference := &usage{
		length:      u.at.Sub(before.at),
		controllers: subtract(u.controllers, before.controllers),
		platform:    subtract(u.platform, before.platform),
		requests:    map[request]int{},
	}
	for r, count := range u.requests {
		difference.requests[r] = count - before.requests[r]
	}
	return difference
}

func (u *usage) count(writes bool) int {
	total := 0
	for r, count := range u.requests {
		if r.writes() == writes {
			total += count
		}
	}
	return total
}

var (
	requestSample = regexp.MustCompile(`(?m)^apiserver_request_total\{(.*)\} (\S+)$`)
	metricLabel   = regexp.MustCompile(`(\w+)="([^"]*)"`)
)

// countRequests leaves out leases and events. Requests that failed count too.
func countRequests(metrics string) map[request]int {
	counts := map[request]int{}
	for _, sample := range requestSample.FindAllStringSubmatch(metrics, -1) {
		labels := map[string]string{}
		for _, label := range metricLabel.FindAllStringSubmatch(sample[1], -1) {
			labels[label[1]] = label[2]
		}
		count, err := strconv.ParseFloat(sample[2], 64)
		if err != nil || labels["resource"] == "leases" || labels["resource"] == "events" {
			continue
		}
		resource := strings.Trim(labels["resource"]+"/"+labels["subresource"], "/")
		counts[request{labels["verb"], resource, labels["code"] < "400"}] += int(count)
	}
	return counts
}

func costsOf(programs []program) ([]cost, error) {
	costs := make([]cost, len(programs))
	for i, p := range programs {
		proc, err := procfs.NewProc(p.pid)
		if err != nil {
			return nil, fmt.Errorf("%s has ended, or this is not Linux: %w", p.name, err)
		}
		stat, statErr := proc.Stat()
		status, err := proc.NewStatus()
		if err := errors.Join(statErr, err); err != nil {
			return nil, fmt.Errorf("measuring %s: %w", p.name, err)
		}
		c := cost{name: p.name, cpu: time.Duration(stat.CPUTime() * float64(time.Second)), peak: int64(status.VmHWM)}
		if p.workers != nil {
			const tick = 10 * time.Millisecond
			running, _ := workersOf(p.pid)
			c.workers = p.workers.Load()
			c.cpu, c.peak = c.cpu+running+time.Duration(stat.CUTime+stat.CSTime)*tick, c.peak+c.workers
		}
		costs[i] = c
	}
	return costs, nil
}
