package cloudtest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/members"
)

// maxRounds is the number of orders in which a set of members must reach its size.
const maxRounds = 6

// A driver treats a resource as the engine does.
type driver struct {
	*testing.T
	Harness
	now    time.Time
	memory cloud.Memory
}

func (d *driver) view() cloud.View { return cloud.View{Now: d.now, Memory: d.memory} }

func (d *driver) observe() cloud.Observation {
	d.Helper()
	o, err := d.Resource.Observe(d.Context(), d.view())
	if err != nil {
		d.Fatalf("Observe: %v", err)
	}
	return o
}

func (d *driver) grain() int { return max(1, d.observe().Grain) }

func (d *driver) order(size int) cloud.Order {
	d.Helper()
	order := cloud.Order{ID: strings.ToLower(rand.Text()[:12]), Size: size, Now: d.now}
	if o := d.observe(); d.Resource.HasMembers {
		mem, err := members.Decode(d.memory)
		if err != nil {
			d.Fatal(err)
		}
		plan := members.Plan(o.Inventory, mem, members.Goal{Now: d.now, Size: size, OrderID: order.ID})
		order.Work = plan.Work
		if d.memory, err = json.Marshal(plan.Memory); err != nil {
			d.Fatal(err)
		}
	}
	order.Memory = d.memory
	return order
}

// growth returns an order that would grow the resource.
func (d *driver) growth() cloud.Order {
	d.reach(d.grain())
	return d.order(3 * d.grain())
}

func (d *driver) send(ctx context.Context, order cloud.Order) error {
	memory, err := d.Resource.Resize(ctx, order)
	if memory != nil {
		d.memory = memory
	}
	return err
}

func (d *driver) settle() {
	d.now = d.now.Add(time.Minute)
	if d.Settle != nil {
		d.Settle()
	}
}

// reach takes the resource to size, and checks that both it and the cloud say so.
func (d *driver) reach(size int) {
	d.Helper()
	hasMembers := d.Resource.HasMembers
	for range maxRounds {
		order := d.order(size)
		if hasMembers && order.Work.IsZero() {
			break
		}
		if err := d.send(d.Context(), order); err != nil {
			d.Fatalf("Resize(%d): %v", size, err)
		}
		if d.settle(); !hasMembers {
			break
		}
		if !d.observe().Inventory.Shows(order.Work) {
			d.Fatalf("the listing does not show the work %+v", order.Work)
		}
	}
	if o := d.observe(); o.Size != size || d.Size() != size || o.Busy != "" || o.Drift != "" {
		d.Fatalf("after an order for %d the cloud has %d, and Observe gives %+v", size, d.Size(), o)
	}
}
