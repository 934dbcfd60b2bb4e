package scheduler

import (
	"k8s.io/apimachinery/pkg/types"

	"strata.dev/strata/internal/member"
)

// indexNames finds the Apps behind every name that a policy or an App mentions.
func (p *pass) indexNames() {
	p.names = map[string][]int{}
	p.mentionedNames(func(name string) { p.names[name] = nil })
	p.fillNames(p.names)
	if p.platform != nil && len(p.names) > 0 {
		// A tenant may depend on the platform's Apps, which have been decided already.
		p.platform.names = make(map[string][]int, len(p.names))
		p.mentionedNames(func(name string) { p.platform.names[name] = nil })
		p.platform.fillNames(p.platform.names)
	}
}

func (p *pass) mentionedNames(mention func(name string)) {
	for i := range p.Layers {
		for _, name := range p.Layers[i].Expect.Apps {
			mention(name)
		}
		for _, name := range p.Layers[i].Expect.HelmReleases {
			for _, key := range ExpectedHelmReleases(p.Cluster, name) {
				mention(member.HelmReleasePrefix + key.Name)
			}
		}
	}
	for i := range p.Apps {
		app := &p.Apps[i]
		for _, alternatives := range app.Requires {
			for _, dep := range alternatives {
				mention(dep.Name)
			}
		}
		for _, dep := range app.Conflicts {
			mention(dep.Name)
		}
		for _, dep := range app.DependsOn {
			mention(dep.Name)
		}
		for _, key := range app.FluxDependsOn {
			mention(key.Name)
		}
	}
}

func (p *pass) fillNames(names map[string][]int) {
	if len(names) == 0 {
		return
	}
	add := func(name string, app int) {
		if found, wanted := names[name]; wanted {
			names[name] = append(found, app)
		}
	}
	for i := range p.Apps {
		app := &p.Apps[i]
		name := member.ObjectName(app.Key.Name)
		if add(name, i); name != app.Key.Name {
			add(app.Key.Name, i)
		}
		if app.Release != name {
			add(app.Release, i)
		}
		if app.Chart != name && app.Chart != app.Release {
			add(app.Chart, i)
		}
	}
}

// memberAt returns the member with that key, whose name must have been mentioned.
func (p *pass) memberAt(key types.NamespacedName) (app int, found bool) {
	for _, i := range p.names[key.Name] {
		if p.Apps[i].Key == key && p.states[i] != outside {
			return i, true
		}
	}
	return 0, false
}

// earliest returns the member of that name which lies in the earliest layer.
func (p *pass) earliest(name string) (app int, found bool) {
	for _, i := range p.names[name] {
		if p.states[i] != outside && (!found || p.Apps[i].Layer < p.Apps[app].Layer) {
			app, found = i, true
		}
	}
	return app, found
}
