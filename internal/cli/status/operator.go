package status

import (
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/text"
)

// outage comes before all else, since the rest may look well.
func (p *page) outage(v View) {
	if v.Operator == nil {
		return
	}
	p.row(plain(text.Capitalized(inContext(v.context)+v.Operator.String()) +
		". No NodeGroup is carried out or reverted, and what kubectl shows of them is out of date."))
	p.row(plainf("To see why, run: kubectl -n %s describe deployment %s", v.Operator.Namespace, module.Name))
	p.row()
}
