package cli

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/nodemanager/node-manager/test/fixture"
)

func TestStatusSelects(t *testing.T) {
	pool := func(namespace, cluster, name string, ready int, labels string) string {
		return fixture.With(fixture.CAPIPool(name, 1, ready), "{metadata: {namespace: "+namespace+", labels: {"+labels+"}}, spec: {clusterName: "+cluster+"}}")
	}
	objects := pool("red", "staging", "r", 1, "tier: web") + pool("blue", "staging", "b", 0, "") + pool("blue", "prod", "p", 1, "env: canary") +
		fixture.Object(fixture.V1beta2, "Cluster", "blue", "prod", "{metadata: {labels: {env: prod}}, status: {conditions: [{type: Available, status: 'True'}]}}")
	for _, test := range []struct {
		args, pools, says string
		code              int
	}{
		{"--cluster prod --cluster blue/staging --check", "b p", "blue/b is Degraded", 1},
		{"--cluster blue/staging --cluster prod --check", "b p", "blue/b is Degraded", 1},
		{"--cluster red/staging,prod --check", "p r", "", 0},
		{"--cluster staging", "b r", "selects blue/staging and red/staging", 0},
		{"--cluster prod --cluster absent --check", "p", "nothing is named absent", 1},
		{"--cluster prod --cluster absent", "", `no cluster is named "absent"`, 2},
		{"red/r prod", "p r", "", 0},
		{"r absent", "", `named "absent"`, 2},
		{"-l env=prod", "p", "", 0},
		{"-l env=canary", "p", "", 0},
		{"-l tier=web --check", "r", "", 0},
		{"-l tier=none --check", "", "no group, pool or class matches", 1},
		{"-l a==(", "", "--selector", 2},
		{"-n red --fail-on Healthy", "r", "red/r is Healthy", 1},
		{"--fail-on Sad", "", "want healths", 2},
		{"--expect x --check", "", "needs a live cluster", 2},
	} {
		g := NewWithT(t)
		result := statusOf(objects, append(strings.Fields(test.args), "-o", "json")...)
		var names []string
		for _, name := range gjson.Get(result.stdout, "pools.#.name").Array() {
			names = append(names, name.Str)
		}
		g.Expect([]any{strings.Join(names, " "), result.code}).To(HaveExactElements(test.pools, test.code), test.args+": "+result.stderr)
		g.Expect(result.stderr).To(saying(test.says), test.args)
	}
	NewWithT(t).Expect(gjson.Get(statusOf(objects, "-o", "json").stdout, "[clusters.0.labels,pools.2.labels]").Raw).To(MatchJSON(`[{"env": "prod"}, {"tier": "web"}]`))
}
