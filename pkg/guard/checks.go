package guard

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/pkg/kinds"
)

// Rule is what operators turn on, off or to warn.
type Rule string

// The rules.
const (
	RuleLock    Rule = "lock"
	RulePoison  Rule = "poison"
	RuleOwner   Rule = "owner"
	RuleRelease Rule = "release"
	RuleProtect Rule = "protect"
)

// Rules returns every rule.
func Rules() []Rule { return []Rule{RuleLock, RulePoison, RuleOwner, RuleRelease, RuleProtect} }

// Check is the part of a rule that judges one kind of request. The API server
// selects requests for each check separately.
type Check string

// The checks.
const (
	// CheckLock judges writes to an object that has, or gets, the lock label.
	CheckLock Check = "lock"
	// CheckScale judges /scale, whose object has no labels.
	CheckScale Check = "scale"
	// CheckFreeze judges workloads in a Namespace that is locked, or that a Freeze covers.
	CheckFreeze Check = "freeze"
	// CheckSchedule judges a Freeze itself, and a Namespace during a window.
	CheckSchedule Check = "schedule"
	// CheckExempt judges writes that make or change an exemption.
	CheckExempt Check = "exempt"
	// CheckContents judges the deletion of a Namespace by the locks inside it.
	CheckContents Check = "contents"
	// CheckNeeded judges the prune of what a locked workload's Pods may need.
	CheckNeeded Check = "needed"
	// CheckHold judges writes that would undo a hold.
	CheckHold Check = "hold"
	// CheckGate judges writes to a source that has, or gets, the label of a gate.
	CheckGate Check = "gate"
	// CheckPoisonSource judges the artifact that an OCIRepository names.
	CheckPoisonSource Check = "poison-source"
	// CheckPoison judges the images of workloads.
	CheckPoison Check = "poison"
	// CheckPoisonImage judges a PoisonImage itself.
	CheckPoisonImage Check = "poisonimage"
	// CheckOwner judges writes to an object of a guarded kind.
	CheckOwner Check = "owner"
	// CheckPrune judges a manager's deletion of an object of any kind that CheckOwner does not get.
	CheckPrune Check = "prune"
	// CheckProtect judges the deletion of a protected object, and of what contains one.
	CheckProtect Check = "protect"
	// CheckProtectData judges a manager's deletion of data, and the deletion of a manager.
	CheckProtectData Check = "protect-data"
)

// checkRow says which rule a check belongs to, and which function decides it.
type checkRow struct {
	check Check
	rule  Rule
	run   func(*Guard, context.Context, *review) (Verdict, error)
}

// checkTable yields every check. The webhook serves a route for each.
func checkTable(yield func(checkRow) bool) {
	for _, row := range [...]checkRow{
		{CheckLock, RuleLock, (*Guard).checkLock},
		{CheckScale, RuleLock, (*Guard).checkScale},
		{CheckFreeze, RuleLock, (*Guard).checkFreeze},
		{CheckSchedule, RuleLock, (*Guard).checkSchedule},
		{CheckExempt, RuleLock, (*Guard).checkExempt},
		{CheckContents, RuleLock, (*Guard).checkContents},
		{CheckNeeded, RuleLock, (*Guard).checkNeeded},
		{CheckHold, RuleLock, (*Guard).checkHold},
		{CheckGate, RuleLock, (*Guard).checkGate},
		{CheckPoisonSource, RulePoison, (*Guard).checkPoisonSource},
		{CheckPoison, RulePoison, (*Guard).checkPoison},
		{CheckPoisonImage, RulePoison, (*Guard).checkPoisonImage},
		{CheckOwner, RuleOwner, (*Guard).checkOwner},
		{CheckPrune, RuleOwner, (*Guard).checkPrune},
		{CheckProtect, RuleProtect, (*Guard).checkProtect},
		{CheckProtectData, RuleProtect, (*Guard).checkProtectData},
	} {
		if !yield(row) {
			return
		}
	}
}

// checksThatKeep returns the checks that refuse a delete because the object is to stay, and not only to wait for an unlock.
func checksThatKeep() []Check {
	return []Check{CheckContents, CheckOwner, CheckPrune, CheckProtect, CheckProtectData}
}

func findCheck(check Check) (checkRow, bool) {
	for row := range checkTable {
		if row.check == check {
			return row, true
		}
	}
	return checkRow{}, false
}

// Checks returns every check.
func Checks() []Check {
	var checks []Check
	for row := range checkTable {
		checks = append(checks, row.check)
	}
	return checks
}

// Rule returns the rule that a check belongs to.
func (c Check) Rule() Rule {
	row, _ := findCheck(c)
	return cmp.Or(row.rule, RuleLock)
}

// Concerns is false for a kind that a check gets only because it shares its requests with another check.
func (c Check) Concerns(kind schema.GroupKind) bool {
	return c != CheckNeeded || kinds.Of(kind).UsedByPods
}
