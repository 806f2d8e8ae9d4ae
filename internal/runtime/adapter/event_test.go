package adapter

import (
	"testing"

	eventtypes "github.com/flant/shell-operator/pkg/kube_events_manager/types"
	. "github.com/onsi/gomega"
)

type eventSource chan eventtypes.KubeEvent

func (s eventSource) Ch() chan eventtypes.KubeEvent { return s }

func TestTheEventChannelIsFoundUnderAnyNameAndType(t *testing.T) {
	g, events := NewWithT(t), make(eventSource)
	newer := &struct {
		links  map[string]int
		source interface {
			Ch() chan eventtypes.KubeEvent
		}
	}{nil, events}
	g.Expect(eventChannel(newer)).To(BeIdenticalTo(events.Ch()))
	for _, unknown := range []any{nil, &struct{ links map[string]int }{}} {
		g.Expect(eventChannel(unknown)).Error().To(MatchError(ContainSubstring("not supported")))
	}
}
