package window_test

import (
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/window"
)

func compile(t *testing.T, specs ...string) window.Set {
	sources := make([]priorityv1.ChangeWindow, len(specs))
	for i, spec := range specs {
		sources[i].Name = strconv.Itoa(i)
		NewWithT(t).Expect(yaml.UnmarshalStrict([]byte(spec), &sources[i].Spec)).To(Succeed())
	}
	return window.Compile(sources)
}

// changes returns the next times, in UTC, at which the windows open (+) or close (-), by following their own timers.
func changes(g Gomega, set window.Set, from string, n int) (found []string) {
	const layout = "2006-01-02 15:04"
	now, err := time.Parse(layout, from)
	g.Expect(err).NotTo(HaveOccurred())
	for state := set.At(now); len(found) < n && !state.Until.IsZero(); {
		g.Expect(set.At(state.Until.Add(-time.Nanosecond)).ClosedBy == "").To(Equal(state.ClosedBy == ""))
		next := set.At(state.Until)
		if at := state.Until.UTC().Format(layout); state.ClosedBy == "" && next.ClosedBy != "" {
			found = append(found, "-"+at)
		} else if state.ClosedBy != "" && next.ClosedBy == "" {
			g.Expect(state.Opens).To(BeTemporally("==", state.Until))
			found = append(found, "+"+at)
		}
		state = next
	}
	return found
}

// Berlin's clocks go from 02:00 to 03:00 on 2030-03-31, and from 03:00 to 02:00 on 2030-10-27, both at 01:00 UTC.
func TestWhenWindowsOpenAndClose(t *testing.T) {
	berlin := func(schedule, duration string) string {
		return `allow: [{schedule: "` + schedule + `", duration: ` + duration + `, timeZone: Europe/Berlin}]`
	}
	for name, c := range map[string]struct {
		specs []string
		from  string
		want  []string
	}{
		"across midnight, and only from Friday": {[]string{`allow: [{schedule: "0 22 * * FRI", duration: 4h}]`}, "2030-01-05 01:00",
			[]string{"-2030-01-05 02:00", "+2030-01-11 22:00", "-2030-01-12 02:00"}},
		"the start follows the clocks, and the duration is time that has passed": {[]string{berlin("0 22 * * *", "6h")}, "2030-03-30 12:00",
			[]string{"+2030-03-30 21:00", "-2030-03-31 03:00", "+2030-03-31 20:00"}},
		"a start that the clocks skip comes as they change": {[]string{berlin("30 2 * * *", "20m")}, "2030-03-30 12:00",
			[]string{"+2030-03-31 01:00", "-2030-03-31 01:20", "+2030-04-01 00:30"}},
		"asked just before the clocks change": {[]string{berlin("10 3 * * *", "5m")}, "2030-03-31 00:50",
			[]string{"+2030-03-31 01:10", "-2030-03-31 01:15"}},
		"a start that the clocks repeat comes twice": {[]string{berlin("30 2 * * *", "20m")}, "2030-10-26 12:00",
			[]string{"+2030-10-27 00:30", "-2030-10-27 00:50", "+2030-10-27 01:30", "-2030-10-27 01:50", "+2030-10-28 01:30"}},
		"a zone that skips midnight": {[]string{`deny: [{schedule: "0 0 * * SUN", duration: 23h, timeZone: America/Santiago}]`}, "2030-09-07 12:00",
			[]string{"-2030-09-08 04:00", "+2030-09-09 03:00"}},
		"the end of a leap year": {[]string{berlin("0 12 * * *", "1h")}, "2040-12-30 13:00",
			[]string{"+2040-12-31 11:00", "-2040-12-31 12:00", "+2041-01-01 11:00"}},
		"overlapping allows are one": {[]string{`allow: [{schedule: "0 1 * * *", duration: 2h}, {schedule: "0 2,3 * * *", duration: 90m}]`}, "2030-01-01 00:00",
			[]string{"+2030-01-01 01:00", "-2030-01-01 04:30"}},
		"a deny beats an allow": {[]string{`{allow: [{schedule: "0 1 * * *", duration: 4h}], deny: [{from: "2030-01-01T03:00:00+01:00", until: "2030-01-02T04:00:00Z"}]}`},
			"2030-01-01 00:00", []string{"+2030-01-01 01:00", "-2030-01-01 02:00", "+2030-01-02 04:00", "-2030-01-02 05:00"}},
		"all windows must be open": {[]string{`allow: [{schedule: "0 22 * * *", duration: 4h}]`, `allow: [{schedule: "0 0 * * SAT", duration: 24h}]`}, "2030-01-01 00:00",
			[]string{"+2030-01-05 00:00", "-2030-01-05 02:00", "+2030-01-05 22:00", "-2030-01-06 00:00"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(changes(g, compile(t, c.specs...), c.from, len(c.want))).To(Equal(c.want))
		})
	}
}

func TestWindowsThatNeverOpenSayWhy(t *testing.T) {
	for spec, why := range map[string]string{
		`allow: [{schedule: "0 0 30 2 *", duration: 1h}]`:                       "allows no upgrade now",
		`allow: [{until: "2020-01-01T00:00:00Z"}]`:                              "allows no upgrade now",
		`deny: [{schedule: "* * * * *", duration: 1h, reason: always}]`:         "denies upgrades (always)",
		`deny: [{schedule: "0 0 0 * * *", duration: 1h}]`:                       "deny[0]: schedule",
		`allow: [{schedule: "@every 1h", duration: 1h}]`:                        "five fields",
		`allow: [{schedule: "TZ=UTC", duration: 1h}]`:                           "belongs in timeZone",
		`allow: [{schedule: "0 0 * * *", duration: 1h, timeZone: Berlin}]`:      `timeZone "Berlin"`,
		`allow: [{schedule: "0 0 * * *", duration: 1h, timeZone: Local}]`:       `timeZone "Local"`,
		`allow: [{schedule: "0 0 * * *", duration: 0s}]`:                        `duration "0s"`,
		`allow: [{schedule: "0 0 * * *"}]`:                                      "set schedule and duration",
		`deny: [{from: "2030-12-20"}]`:                                          `from "2030-12-20" is not a time`,
		`deny: [{from: "2031-01-01T00:00:00Z", until: "2030-01-01T00:00:00Z"}]`: "is not after",
	} {
		state := compile(t, spec).At(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
		NewWithT(t).Expect(state).To(And(HaveField("Why", ContainSubstring(why)), HaveField("Opens", BeZero())), spec)
	}
}
