package page

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/view/markup"
	"github.com/bellows-autoscaler/bellows/shared/members"
)

// members writes a roll's progress and each member. It writes nothing for a sized resource.
func (p document) members(b *markup.Builder, g group) {
	if len(g.Members)+len(g.Kept) == 0 && g.Roll == nil {
		return
	}
	if b.Add("<h2>Members</h2>"); g.sizeUnconfirmed() {
		b.Add(`<p class="fault">This is how they stood when they were last read.</p>`)
	}
	if r := g.Roll; r != nil {
		b.Add(`<p class="roll"><progress value="%v" max="%v"></progress> <span>Since %v UTC, %v</span></p>`, r.Updated, max(r.Total, 1), p.clock(r.Since, "15:04"), view.Roll(*r))
	}
	b.Add(`<table class="members"><tr class="heads"><th>Name</th><th>Health</th><th>Place</th><th>Address</th><th>Age</th><th>Template</th><th>Remarks</th></tr>`)
	for _, m := range g.Members {
		age := ""
		if !m.Created.IsZero() {
			age = view.Roughly(p.Now.Sub(m.Created))
		}
		b.Add(`<tr><th title="%v">%v</th><td class="state %v">%[3]v</td><td>%v</td><td>%v</td><td class="age">%v</td><td class="template">%v</td><td class="remarks">%v</td></tr>`,
			m.ID, m.Name, m.Health, place(m), addresses(m), age, m.Template, view.Member(m))
	}
	b.Add("</table>")
	for _, k := range g.Kept {
		b.Add(`<p class="quiet">Kept for slot %v: %v %v (%v)</p>`, k.Slot, k.Kind, k.Name, k.ID)
	}
}

func place(m members.View) string {
	if m.Slot == nil {
		return m.Zone
	}
	return strings.TrimSuffix(fmt.Sprintf("slot %d, %s", *m.Slot, m.Zone), ", ")
}

func addresses(m members.View) string {
	var texts []string
	for _, a := range []netip.Addr{m.Address, m.FloatingAddress} {
		if a.IsValid() {
			texts = append(texts, a.String())
		}
	}
	return strings.Join(texts, ", ")
}
