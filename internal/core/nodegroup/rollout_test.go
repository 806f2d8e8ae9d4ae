package nodegroup_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/nodemanager/node-manager/internal/core/nodegroup"
	"github.com/nodemanager/node-manager/test/fixture"
)

func groupWith(patch string) nodegroup.Group {
	return nodegroup.Read(fixture.Parse(fixture.With(fixture.MCMGroup("web"), patch)))
}

func windows(list string) string {
	return "spec: {disruptions: {automatic: {windows: [" + list + "]}}}"
}

func TestABadFieldOfARolloutIsNamed(t *testing.T) {
	for patch, problem := range map[string]string{
		"spec: {rollout: {soak: 5}}":                                        "spec.rollout.soak: want",
		"spec: {rollout: {soak: 5 min}}":                                    `spec.rollout.soak: want a duration such as 0s, 5m or 1h30m, got "5 min"`,
		"spec: {rollout: {soak: -1s}}":                                      "spec.rollout.soak: want",
		"spec: {rollout: {deadline: 0s}}":                                   "spec.rollout.deadline: want a duration above zero",
		"spec: {rollout: {zonesAtOnce: 0}}":                                 "spec.rollout.zonesAtOnce: want",
		"spec: {rollout: {zonesAtOnce: 150%}}":                              "spec.rollout.zonesAtOnce: want",
		"spec: {rollout: {zonesAtOnce: 1.5}}":                               "spec.rollout.zonesAtOnce: want",
		"spec: {rollout: {onFailure: halt}}":                                "spec.rollout.onFailure: want Revert or Halt",
		"spec: {rollout: {after: [No Such]}}":                               "spec.rollout.after[0]:",
		"spec: {rollout: {soack: 1m}}":                                      "the nearest is soak",
		"spec: {soak: 1m}":                                                  "the nearest is spec.rollout.soak",
		"spec: {disruptions: {approvalMode: manual}}":                       "spec.disruptions.approvalMode: want",
		"spec: {disruptions: {rollingUpdate: {windows: [{from: '1:00'}]}}}": "reads automatic.windows",
		windows(`{from: "25:00", to: "04:00"}`):                             "windows[0].from: want",
		windows(`{from: "4:00", to: "04:00"}`):                              "windows[0].to: want",
		windows(`{from: "1:00", to: "04:00", days: [Saturday]}`):            "windows[0].days[0]: want",
		windows(`{from: "1:00", to: "04:00", day: [Sat]}`):                  "the nearest is days",
		"metadata: {annotations: {node-manager/rollout-paused: please}}":    "rollout-paused: want true or false",
		"metadata: {annotations: {node-manager/rollout-restart: now}}":      "rollout-restart: want a time",
	} {
		NewWithT(t).Expect(groupWith(patch).Problems).To(ContainElement(ContainSubstring(problem)), patch)
	}
}

func TestZonesAtOnceRoundsDownToAtLeastOne(t *testing.T) {
	for written, want := range map[string]int{"null": 1, "2": 2, "10%": 1, "50%": 2, "100%": 5} {
		NewWithT(t).Expect(groupWith("spec: {rollout: {zonesAtOnce: "+written+"}}").Spec.Rollout.AtOnce(5)).To(Equal(want), written)
	}
}

func TestWhenAWindowOpens(t *testing.T) {
	const nightly, saturdays = `{from: "22:00", to: "4:00"}`, `{from: "22:00", to: "04:00", days: [Sat]}`
	// The third of January is a Saturday.
	for _, test := range []struct{ windows, now, opens string }{
		{"", "03 12:00", "03 12:00"},
		{nightly, "03 12:00", "03 22:00"},
		{nightly, "03 23:59", "03 23:59"},
		{nightly, "04 03:59", "04 03:59"},
		{nightly, "04 04:00", "04 22:00"},
		{saturdays, "02 23:00", "03 00:00"},
		{saturdays, "03 22:00", "03 22:00"},
		{saturdays, "04 00:00", "10 00:00"},
		{saturdays + `, {from: "6:00", to: "7:00", days: [Tue]}`, "04 00:00", "06 06:00"},
	} {
		now, err := time.Parse("2006-01-02 15:04", "2026-01-"+test.now)
		opens := groupWith(windows(test.windows)).Spec.Disruptions.Opens(now)
		NewWithT(t).Expect(opens.Format("02 15:04"), err).To(Equal(test.opens), "%+v", test)
	}
}
