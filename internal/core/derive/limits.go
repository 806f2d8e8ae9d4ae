package derive

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/nodemanager/node-manager/internal/core/class"
	"github.com/nodemanager/node-manager/internal/core/fleet"
)

// limit bounds a list in the values. Helm stores the values and the manifests in
// one Secret, which has room for 768 KiB once they are compressed. A release that
// does not fit cannot be upgraded at all, and MCM would stop following its
// machines. The two budgets leave the rest to the chart's own files.
type limit struct {
	list   string
	items  int
	budget int
	// repeated is how many of the list's bytes a template may render again.
	repeated int
}

var (
	poolList  = limit{list: "pools", items: 10_000, budget: 560 << 10, repeated: 1 << 20}
	classList = limit{list: "clusterClasses", items: 1_000, budget: 140 << 10}
)

// publishedFleet is the fleet as the values have it. A list of pools that is too large is left out whole,
// since one that is cut short would pass for the truth.
func (o Outcome) publishedFleet() fleet.Fleet {
	published := withoutEvidence(o.Fleet)
	if !o.listsPools() {
		published.Pools = nil
	}
	return published
}

func (o Outcome) listsPools() bool {
	return o.Settings.Fleet.Detail != "Summary" && o.poolOmission() == ""
}

func withoutEvidence(all fleet.Fleet) fleet.Fleet {
	return all.WithEvidence(func(fleet.Evidence) fleet.Evidence { return fleet.Evidence{} })
}

// poolOmission is worked out when it is first asked for, and once, because it compresses the list.
func poolOmission(all fleet.Fleet, settings Settings) func() string {
	return sync.OnceValue(func() string {
		if settings.Fleet.Detail == "Summary" {
			return ""
		}
		return poolList.excess(len(all.Pools), withoutEvidence(all))
	})
}

// classOmission says why the list of classes is left out, or is empty.
func classOmission(classes []class.Class) string { return classList.excess(len(classes), classes) }

func (l limit) excess(items int, value any) string {
	const omitted = "the list %s is left out of the values: "
	if items > l.items {
		return fmt.Sprintf(omitted+"it has %d items, and the limit is %d", l.list, items, l.items)
	}
	// None of this can fail: the values are plain structs, and the writer is memory.
	plain, _ := json.Marshal(value)
	if items == 0 || 2*len(plain) < l.budget {
		return ""
	}
	size := 0
	// Nearly every list fits even at the quick level.
	for _, level := range []int{gzip.BestSpeed, gzip.DefaultCompression} {
		var packed bytes.Buffer
		packer, _ := gzip.NewWriterLevel(&packed, level)
		_, _ = packer.Write(plain)
		_ = packer.Close()
		if size = packed.Len() + packed.Len()*min(len(plain), l.repeated)/len(plain); size <= l.budget {
			return ""
		}
	}
	return fmt.Sprintf(omitted+"it would take %d KiB of the Helm release, and the limit is %d", l.list, size>>10,
		l.budget>>10)
}
