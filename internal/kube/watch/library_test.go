package watch

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/nodemanager/node-manager/internal/core/kinds"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
)

// These benchmarks give the figures for which lists and watches do not go through client-go's dynamic client.

const pageItems = 500

var (
	machines  = apiserver.Collection{Kind: kinds.MCMMachine, Version: "v1alpha1"}
	condition = `{"type": "Ready", "status": "True", "reason": "Ready", "lastTransitionTime": "2026-01-01T00:00:00Z"}`
	item      = strings.TrimSuffix(fmt.Sprintf(machine, "a"), "}") +
		`, "status": {"conditions": [` + strings.Repeat(condition+",", 11) + condition + "]}}"
)

func serving(b *testing.B, answer string) *apiserver.Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, answer)
	}))
	b.Cleanup(server.Close)
	client, err := apiserver.NewClient(&rest.Config{Host: server.URL, QPS: -1})
	NewWithT(b).Expect(err).NotTo(HaveOccurred())
	return client
}

func BenchmarkWatch(b *testing.B) {
	client := serving(b, strings.Repeat(`{"type": "MODIFIED", "object": `+item+"}\n", pageItems))
	b.Run("ours", func(b *testing.B) {
		for b.Loop() {
			seen := 0
			_, err := stream[struct{}]{client, machines, notifier(func() { seen++ })}.watch(b.Context(), "7", func() {})
			NewWithT(b).Expect(seen, err).To(Equal(pageItems))
		}
	})
	b.Run("client-go", func(b *testing.B) {
		for b.Loop() {
			seen := 0
			events, err := client.Dynamic.Resource(kinds.MCMMachine.Resource("v1alpha1")).Watch(b.Context(), metav1.ListOptions{})
			for range events.ResultChan() {
				seen++
			}
			NewWithT(b).Expect(seen, err).To(Equal(pageItems))
		}
	})
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkList reports the memory that is in use when the last item of a page is read.
func BenchmarkList(b *testing.B) {
	client := serving(b, `{"kind": "MachineList", "metadata": {"resourceVersion": "7"}, "items": [`+
		strings.Repeat(item+",", pageItems-1)+item+"]}")
	b.Run("ours", func(b *testing.B) {
		for b.Loop() {
			before, seen := liveHeap(), 0
			_, _, err := apiserver.List(b.Context(), client, machines, func(*unstructured.Unstructured) struct{} {
				if seen++; seen == pageItems {
					b.ReportMetric(liveHeap()-before, "live-B")
				}
				return struct{}{}
			})
			NewWithT(b).Expect(seen, err).To(Equal(pageItems))
		}
	})
	b.Run("client-go", func(b *testing.B) {
		for b.Loop() {
			before := liveHeap()
			page, err := client.Dynamic.Resource(kinds.MCMMachine.Resource("v1alpha1")).List(b.Context(), metav1.ListOptions{})
			b.ReportMetric(liveHeap()-before, "live-B")
			NewWithT(b).Expect(page.Items, err).To(HaveLen(pageItems))
		}
	})
}
