package view

import (
	"slices"
	"time"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/times"
	"strata.dev/strata/pkg/policy"
)

// Promotion is an upgrade's progress through the stages of one policy.
type Promotion struct {
	Policy string `json:"policy"`
	// Version is the newest that is pending.
	Version string `json:"version"`
	// Stages leaves out those with no cluster that has the App.
	Stages []PromotionStage `json:"stages"`
}

// StageState sums a stage up.
type StageState string

// The states of a stage.
const (
	// StageWaiting has clusters that lack the upgrade, and none that is making it.
	StageWaiting   StageState = "Waiting"
	StageUpgrading StageState = "Upgrading"
	// StageStuck has an App in trouble.
	StageStuck StageState = "Stuck"
	// StageSoaking has the upgrade, and holds a later stage until Until. StageHolding holds it for another reason, such as a pause.
	StageSoaking StageState = "Soaking"
	StageHolding StageState = "Holding"
	StageDone    StageState = "Done"
)

var stageTones = map[StageState]Tone{
	StageWaiting: ToneQueued, StageUpgrading: ToneActive, StageStuck: ToneTrouble, StageSoaking: ToneActive, StageHolding: ToneHeld, StageDone: ToneDone,
}

// PromotionStage is one stage of a Promotion.
type PromotionStage struct {
	// Number counts from 1.
	Number int `json:"number"`
	// Match and Soak are as in the policy. The last stage, which takes all other clusters, has neither.
	Match []string   `json:"match,omitempty"`
	Soak  string     `json:"soak,omitempty"`
	State StageState `json:"state"`
	Tone  Tone       `json:"tone"`
	Until time.Time  `json:"until,omitzero"`
	// Apps counts the stage's Apps, and Upgraded those that run the version or a newer one, with nothing pending.
	Apps     int `json:"apps"`
	Upgraded int `json:"upgraded"`
}

// promotions follows the pending upgrades of apps through all their counterparts.
func (m *Model) promotions(apps, counterparts []*app) (promotions []Promotion) {
	for _, p := range m.policies {
		version := ""
		for _, a := range apps {
			if !p.Staged() || !a.isUnder(p) {
				continue
			}
			change, pending := a.versionChange()
			if slices.Contains([]VersionChange{VersionUpgrade, VersionValues, VersionSame}, change) && compareVersions(pending, version) > 0 {
				version = pending
			}
		}
		if version != "" {
			promotions = append(promotions, Promotion{Policy: p.Name, Version: version, Stages: m.stages(p, version, counterparts)})
		}
	}
	return promotions
}

func (a *app) isUnder(p *policy.Policy) bool {
	return p.Rank == policy.RankOf(a.layer.Priority) && p.AppliesTo(a.layer.cluster.key.Name)
}

func (m *Model) stages(p *policy.Policy, version string, apps []*app) (stages []PromotionStage) {
	source := m.objects.Policies[slices.IndexFunc(m.objects.Policies, func(o *priorityv1.AppPriority) bool { return o.Name == p.Name })]
	specs := append(slices.Clone(*source.Spec.Strategy.Stages), priorityv1.Stage{})
	members, held := make([][]*app, len(specs)), make([]*app, len(specs))
	for _, a := range apps {
		// An earlier stage holds the policy's Apps whether it is under that policy or not.
		if i := p.StageOf(a.layer.cluster.key.Name); i < len(specs)-1 || a.isUnder(p) {
			members[i] = append(members[i], a)
		}
		if b := a.stageBlocker(); b != nil && a.isUnder(p) {
			held[p.StageOf(b.Name)] = a
		}
	}
	for i, spec := range specs {
		if len(members[i]) > 0 {
			s := progressOf(members[i], version, held[i])
			s.Number, s.Match, s.Soak, s.Tone = i+1, spec.Clusters, string(spec.Soak), stageTones[s.State]
			stages = append(stages, s)
		}
	}
	return stages
}

// progressOf takes from held, an App that waits for this stage or nil, what the scheduler makes of the soak.
func progressOf(apps []*app, version string, held *app) PromotionStage {
	s, tones := PromotionStage{Apps: len(apps)}, map[Tone]bool{}
	for _, a := range apps {
		if change, _ := a.versionChange(); change == VersionSettled && !new(member.Of(&a.Status)).RunsOlder(version) {
			s.Upgraded++
		}
		tones[a.tone()] = true
	}
	switch {
	case tones[ToneTrouble]:
		s.State = StageStuck
	case s.Upgraded < s.Apps && tones[ToneActive]:
		s.State = StageUpgrading
	case s.Upgraded < s.Apps:
		s.State = StageWaiting
	case held == nil:
		s.State = StageDone
	case held.waitingFor.Until != nil:
		s.State, s.Until = StageSoaking, times.Of(held.waitingFor.Until)
	default:
		s.State = StageHolding
	}
	return s
}
