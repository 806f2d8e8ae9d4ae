package settings

import (
	"testing"

	. "github.com/onsi/gomega"
)

type data = map[string]string

func TestWhatAStoredConfigMapMayHold(t *testing.T) {
	g := NewWithT(t)
	for _, valid := range []data{nil, {"nodeManager": ""}, {"nodeManager": "# Nothing.\n"}, {"nodeManager": "---\n{}\n---\n"}, {"nodeManagerEnabled": "true"}, {"global": "a: 1"}} {
		g.Expect(Parse(valid)).To(HaveField("MachineNamespace", "d8-cloud-instance-manager"), "%v", valid)
	}
	g.Expect(Parse(data{"nodeManager": "{}", "notes": "mine"})).To(HaveField("Ignored", ConsistOf("notes")))
	g.Expect(Parse(data{"nodeManagerEnabled": "false"})).To(HaveField("Disabled", true))
	g.Expect(Parse(data{"nodeManager": "machineControllerManager: {nodeSelector: {spot: no}}"})).To(HaveField("Values", HaveLen(1)), "an unquoted no is text")

	for want, invalid := range map[string]data{
		`key "nodemanager"`:                      {"nodemanager": "{}"},
		`key "NodeManager"`:                      {"NodeManager": "{}", "nodeManagerEnabled": "true"},
		"nodeManagerEnabled: want true or false": {"nodeManagerEnabled": "no"},
		"nodeManager: yaml: line":                {"nodeManager": "a: ["},
		"global: yaml:":                          {"global": "- a"},
		"already defined":                        {"nodeManager": "mcmEmergencyBrake: true\nmcmEmergencyBrake: false"},
		"more than one YAML document":            {"nodeManager": "fleet: {detail: Summary}\n---\nmcmEmergencyBrake: true"},
		"colour is not a known setting":          {"nodeManager": "colour: red"},
	} {
		_, err := Parse(invalid)
		g.Expect(err).To(MatchError(ContainSubstring(want)))
	}
}

func TestTheReleasesSettingsComeBackWithoutTheirDefaults(t *testing.T) {
	g := NewWithT(t)
	stored, err := Parse(data{"nodeManager": "{mcmEmergencyBrake: true, custom: {a: {}}, machineControllerManager: {nodeSelector: {a: b}, resources: {limits: {cpu: 2}}}}"})
	g.Expect(err).NotTo(HaveOccurred())
	released := WithDefaults(stored.Values)
	released["internal"] = Values{"machineControllerManagerEnabled": true}
	g.Expect(fromRelease(released).Values).To(Equal(stored.Values))
	g.Expect(fromRelease(Values{"colour": "red"})).To(BeNil())
}
