package watch

import (
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	. "github.com/onsi/gomega"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"pgregory.net/rapid"

	"github.com/nodemanager/node-manager/test/fixture"
)

func anyJSON(depth int) *rapid.Generator[any] {
	scalar := rapid.OneOf(rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.String().AsAny(), rapid.Int64().AsAny(),
		rapid.Uint64().AsAny(), rapid.Float64().AsAny())
	if depth == 0 {
		return scalar
	}
	below := anyJSON(depth - 1)
	return rapid.OneOf(scalar, rapid.SliceOfN(below, 0, 3).AsAny(), rapid.MapOfN(rapid.String(), below, 0, 3).AsAny())
}

func TestAnEventIsDecodedAsKubernetesDoesAndNeverInPart(t *testing.T) {
	fixture.Check(t, func(t *rapid.T) {
		g, content := NewGomega(func(message string, _ ...int) { t.Fatal(message) }), rapid.MapOfN(rapid.String(), anyJSON(3), 0, 4).Draw(t, "object")
		encoded, err := json.Marshal(content)
		g.Expect(utiljson.Unmarshal(encoded, &content), err).To(Succeed())
		event := `{"type": "ADDED", "object": ` + string(encoded) + "}"

		cut := rapid.IntRange(0, len(event)-1).Draw(t, "cut")
		stream := newEvents(iotest.HalfReader(strings.NewReader(event + "\n" + event[:cut])))
		change, obj, err := stream.next()
		g.Expect(change, err).To(Equal(apiwatch.Added))
		g.Expect(obj.Object).To(Equal(content))
		_, _, err = stream.next()
		g.Expect(err).To(HaveOccurred())
	})
}

func TestAnEventIsDeliveredBeforeTheNextByteComes(t *testing.T) {
	const event = `{"type": "ADDED", "object": {"f:spec": {"f:a": {}}, "f:status": {"f:b": {}}, "n": 1}}`
	_, obj, err := newEvents(io.MultiReader(strings.NewReader(event), iotest.ErrReader(io.ErrNoProgress))).next()
	NewWithT(t).Expect(obj.Object, err).To(Equal(map[string]any{
		"f:spec": map[string]any{"f:a": map[string]any{}}, "f:status": map[string]any{}, "n": int64(1),
	}))
}
