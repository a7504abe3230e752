package flux_test

import (
	"slices"
	"strings"
)

// The dimensions of the matrix. The first value of each is the plain one.
type (
	// managerKind is a target's short name.
	managerKind string
	// order is that of dependsOn.
	order string
	// account is whom Flux acts as.
	account string
	// fate is what the commit does to the old owner.
	fate string
)

const (
	byKustomization managerKind = "ks"
	byHelmRelease   managerKind = "hr"
	byResourceSet   managerKind = "rset"

	unordered order = ""
	newFirst  order = "new-first"
	oldFirst  order = "old-first"

	byFlux    account = ""
	byName    account = "named-account"
	byDefault account = "default-account"

	stays   fate = ""
	deleted fate = "deleted"
	renamed fate = "renamed"
)

// move is a cell of the matrix: one commit moves a Namespace, with all in it, from one manager to another.
type move struct {
	from, to managerKind
	order    order
	transfer bool

	account   account
	fate      fate
	bystander bool
}

func (m move) name() string {
	words := []string{string(m.from) + "-to-" + string(m.to), string(m.order), string(m.account), string(m.fate)}
	if m.bystander {
		words = append(words, "bystander")
	}
	if m.transfer {
		words = append(words, "transfer")
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), ",")
}

// plain leaves out what makes no difference without fluxguard.
func (m move) plain() move { return move{from: m.from, to: m.to, order: m.order, fate: m.fate} }

// vary returns each cell with each value of one dimension.
func vary[Value comparable](cells []move, set func(*move, Value), values ...Value) []move {
	var varied []move
	for _, cell := range cells {
		for _, value := range values {
			set(&cell, value)
			varied = append(varied, cell)
		}
	}
	return varied
}

func wholeMatrix() []move {
	cells := vary([]move{{}}, func(m *move, v managerKind) { m.from = v }, byKustomization, byHelmRelease, byResourceSet)
	cells = vary(cells, func(m *move, v managerKind) { m.to = v }, byKustomization, byHelmRelease, byResourceSet)
	cells = vary(cells, func(m *move, v order) { m.order = v }, unordered, newFirst, oldFirst)
	cells = vary(cells, func(m *move, v bool) { m.transfer = v }, false, true)
	cells = vary(cells, func(m *move, v account) { m.account = v }, byFlux, byName, byDefault)
	cells = vary(cells, func(m *move, v fate) { m.fate = v }, stays, deleted, renamed)
	cells = vary(cells, func(m *move, v bool) { m.bystander = v }, false, true)
	// A manager that is deleted waits for nothing, and nothing can wait for it.
	return slices.DeleteFunc(cells, func(m move) bool { return m.fate != stays && m.order != unordered })
}

// isRoutine picks the cells that are played by default: all those of kinds, order and transfer, and
// each other value alone. That one meets every order between Kustomizations, and the hardest elsewhere.
func (m move) isRoutine() bool {
	var departures int
	for _, departs := range []bool{m.account != byFlux, m.fate != stays, m.bystander} {
		if departs {
			departures++
		}
	}
	hardest := newFirst
	if m.transfer {
		hardest = oldFirst
	}
	switch betweenKustomizations := m.from == byKustomization && m.to == byKustomization; {
	case departures == 0:
		return true
	case departures == 2 && m.account == byDefault:
		return betweenKustomizations && m.order == unordered
	case departures == 2 && m.bystander && m.fate == deleted:
		return m.from == m.to
	case departures > 1:
		return false
	default:
		return betweenKustomizations || m.fate != stays || m.order == hardest
	}
}

func moves(chosen func(move) bool) []scenario {
	var scenarios []scenario
	for _, m := range wholeMatrix() {
		if chosen(m) && (m.isRoutine() || option("whole-matrix") == "true") {
			scenarios = append(scenarios, scenario{m.name(), m.play})
		}
	}
	return scenarios
}

// baselineMoves measure what Flux loses by itself.
func baselineMoves() []scenario {
	var scenarios []scenario
	for _, m := range wholeMatrix() {
		if m == m.plain() {
			scenarios = append(scenarios, scenario{m.name(), m.playAlone})
		}
	}
	return scenarios
}
