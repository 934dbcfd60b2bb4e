package importer

import (
	"slices"

	"strata.dev/strata/internal/manifest"
)

// vertex is a name that the policies will place, or a barrier: a point that many wait for, such as the end of a
// sync wave, which keeps the number of edges linear.
type vertex struct {
	// term selects the vertex's Apps. It is zero for a barrier.
	term  term
	label string
	after []edge

	// level counts from 0.
	level int

	index, low, component int
}

// edge puts its vertex after another one.
type edge struct {
	to *vertex
	// gap is 1 for a later layer, and 0 where the same layer will do.
	gap int
	// relation completes the sentence "A ... B".
	relation string
	at       manifest.Position
	// doubt, unless it is nil, marks an edge that asks for more than the input is known to.
	doubt *doubt
}

// doubt lets an edge be dropped from a cycle. Of several in one loop, that of the highest rank goes.
type doubt struct {
	rank    int
	warning string
}

// step is an edge of a cycle.
type step struct {
	from *vertex
	edge
}

// cycle is a set of vertices that cannot be ordered, with one loop through it as the evidence.
type cycle struct {
	members []*vertex
	loop    []step
}

// assignLevels gives each vertex the lowest level that its edges allow, which makes the number of levels the
// length of the longest chain: no order has fewer. It is Tarjan's algorithm, which completes each strongly
// connected component after all those that it depends on.
func assignLevels(vertices []*vertex) []cycle {
	var (
		cycles  []cycle
		stack   []*vertex
		visited int
		visit   func(v *vertex)
	)
	for _, v := range vertices {
		v.index, v.component = 0, 0
	}
	visit = func(v *vertex) {
		visited++
		v.index, v.low = visited, visited
		base := len(stack)
		stack = append(stack, v)
		for _, e := range v.after {
			if e.to.index == 0 {
				visit(e.to)
			}
			if e.to.component == 0 {
				v.low = min(v.low, e.to.low)
			}
		}
		if v.low == v.index {
			members := slices.Clone(stack[base:])
			stack = stack[:base]
			if loop := closeComponent(members); loop != nil {
				cycles = append(cycles, cycle{members, loop})
			}
		}
	}
	for _, v := range vertices {
		if v.index == 0 {
			visit(v)
		}
	}
	return cycles
}

// closeComponent levels vertices that all reach each other. They can share a layer unless an edge among them asks
// for a later one, in which case it returns a loop through that edge.
func closeComponent(members []*vertex) (loop []step) {
	id, level := members[0].index, 0
	for _, v := range members {
		v.component = id
	}
	for _, v := range members {
		for _, e := range v.after {
			switch {
			case e.to.component != id:
				level = max(level, e.to.level+e.gap)
			case e.gap > 0 && loop == nil:
				loop = append([]step{{v, e}}, shortestPath(e.to, v)...)
			}
		}
	}
	for _, v := range members {
		v.level = level
	}
	return loop
}

// shortestPath needs both vertices to be in one component.
func shortestPath(from, to *vertex) []step {
	reachedBy := map[*vertex]step{from: {}}
	for queue := []*vertex{from}; queue[0] != to; queue = queue[1:] {
		for _, e := range queue[0].after {
			if _, reached := reachedBy[e.to]; !reached && e.to.component == from.component {
				reachedBy[e.to] = step{queue[0], e}
				queue = append(queue, e.to)
			}
		}
	}
	var path []step
	for v := to; v != from; v = reachedBy[v].from {
		path = append(path, reachedBy[v])
	}
	slices.Reverse(path)
	return path
}
