package simulation

import (
	"context"
	"encoding/json"
	"hash/fnv"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/internal/fake/openstackfake"
	"github.com/bellows-autoscaler/bellows/shared/members"
)

const (
	slotKeys = `, probe: {port: 80}, slots: {floating_network: public, volumes: [{name: data, size: 1}], stop_timeout: 1m}, hooks: {
      busy: {port: 80, path: /idle, wait: 30s}, after_create: {port: 80, path: /join, timeout: 1h},
      before_delete: {url: "http://` + openstackfake.Outside + `", timeout: 20s, on_failure: wait}}`
	// slotPatience is how long slots get after the last fault. They go one at a time, each through several ticks.
	slotPatience = 40 * time.Minute
)

// A slotLedger is what truly happened to slots and hooks.
type slotLedger struct {
	// identity has the address and the volume of each slot's first server, by name.
	identity map[string]string
	// calls has the id of each hook's first call, and heard says that one has succeeded. Both are by hook and server.
	calls map[string]string
	heard map[string]bool
	// fenced has the servers that an operator has vouched for.
	fenced map[string]bool
}

// stirSlots plays the guests and the hook's receiver, stops a server, and kills a host.
func (w *world) stirSlots(d dice) {
	w.slotLedger = slotLedger{map[string]string{}, map[string]string{}, map[string]bool{}, map[string]bool{}}
	w.nova.SetGuest(w.answerAsGuest)
	for _, mishap := range []func(*openstackfake.Server){
		func(s *openstackfake.Server) { s.Status = "SHUTOFF" },
		func(s *openstackfake.Server) { s.HostDead = true },
	} {
		own := d.fork()
		w.after(time.Minute+d.upTo(storm/2), func() {
			if running := w.members(func(s openstackfake.Server) bool { return s.Status == "ACTIVE" && !s.HostDead }); len(running) > 0 {
				victim := pick(own, running...)
				w.logf("server %s breaks", victim.ID)
				w.nova.ChangeServer(victim.ID, mishap)
			}
		})
	}
}

// diceNow depends on the moment and the key alone.
func (w *world) diceNow(key string) dice {
	h := fnv.New64a()
	h.Write([]byte(key))
	return newDice(w.seed<<20^uint64(time.Now().UnixNano()), h.Sum64())
}

// dial is how a process reaches guests and hooks. It may die while a hook is at work.
func (p *process) dial(ctx context.Context, network, address string) (net.Conn, error) {
	d := p.w.diceNow(address)
	if time.Sleep(d.upTo(20 * time.Millisecond)); !p.alive() {
		return nil, errDead
	}
	if strings.HasPrefix(address, openstackfake.Outside) && time.Now().Before(p.w.calm) && d.oneIn(4) {
		p.w.locked(func() { p.w.tally["death during a hook"]++ })
		p.w.after(d.upTo(time.Millisecond), p.kill)
	}
	return p.w.nova.Dial(ctx, network, address)
}

func (w *world) answerAsGuest(s openstackfake.Server, r *http.Request) int {
	var call members.Call
	if r.Method == http.MethodPost {
		must(0, json.NewDecoder(r.Body).Decode(&call))
	}
	d, key, status := w.diceNow(s.ID+call.ID), string(call.Hook)+call.Member.ID, http.StatusOK
	if time.Now().Before(w.calm) && d.oneIn(3) {
		status = http.StatusServiceUnavailable
	}
	if call.ID == "" {
		return status
	}
	time.Sleep(d.upTo(8 * time.Second))
	w.locked(func() {
		w.logf("hook %s of server %s answers %d", call.Hook, call.Member.ID, status)
		if first, repeated := w.slotLedger.calls[key]; repeated && first != call.ID {
			w.breachf(10, "hook %s of server %s was repeated under another id", call.Hook, call.Member.ID)
		} else if repeated {
			w.tally["repeated hook"]++
		}
		w.slotLedger.calls[key], w.slotLedger.heard[key] = call.ID, w.slotLedger.heard[key] || status == http.StatusOK
	})
	return status
}

// judgeSlotCreate wants a new server alone in its slot, with what the slot has always had.
func (w *world) judgeSlotCreate(s openstackfake.Server, p *process) {
	w.tally[string(slotted)]++
	identity := s.Address
	for _, v := range w.nova.Volumes() {
		if v.Server == s.ID {
			identity += " " + v.ID
		}
	}
	o := w.lastOrder()
	switch before, refilled := w.slotLedger.identity[s.Name]; {
	case !slices.ContainsFunc(o.work.Create, func(b batch) bool { return b.Name == s.Metadata["bellows:batch"] }):
		w.breachf(3, "%s created server %s, which the order in flight does not name", p, s.ID)
	case slices.ContainsFunc(w.nova.Servers(), func(other openstackfake.Server) bool { return other.Name == s.Name && other.ID != s.ID }):
		w.breachf(10, "%s created a second server %s", p, s.Name)
	case refilled && before != identity || identity == s.Address:
		w.breachf(10, "%s gave %s %s, where it had %s", p, s.Name, identity, before)
	case refilled:
		w.tally["refilled slot"]++
	}
	w.judgeSending(o, p)
	w.slotLedger.identity[s.Name] = identity
}

// judgeSlotDelete wants a server that Bellows has seen running to be off, and its hook to have succeeded.
func (w *world) judgeSlotDelete(s openstackfake.Server, p *process) {
	switch {
	case w.slotLedger.calls[string(members.AfterCreate)+s.ID] == "":
	case s.Status != "SHUTOFF" && !w.slotLedger.fenced[s.ID]:
		w.breachf(10, "%s deleted server %s, which was %s", p, s.ID, s.Status)
	case !w.slotLedger.heard[string(members.BeforeDelete)+s.ID]:
		w.breachf(10, "%s deleted server %s before its hook had succeeded", p, s.ID)
	}
}

// endSlots pins a size, sees to any dead host as an operator would, and wants every slot served and nothing astray.
func (w *world) endSlots(d dice) {
	size := d.between(0, 4)
	w.pinForGood(size, d)
	time.Sleep(time.Until(w.calm.Add(d.upTo(3 * time.Minute))))
	whole := func() (ok bool) {
		w.locked(func() {
			served := w.members(func(s openstackfake.Server) bool {
				return s.Status == "ACTIVE" && !s.HostDead && w.slotLedger.heard[string(members.AfterCreate)+s.ID] && w.floats(s)
			})
			ok = len(served) == size && len(w.nova.Servers()) == size+1
		})
		return ok
	}
	revives := d.oneIn(2)
	for deadline := time.Now().Add(slotPatience); !whole() && time.Now().Before(deadline); time.Sleep(w.Tick + d.upTo(time.Second)) {
		for _, s := range w.members(func(s openstackfake.Server) bool { return s.HostDead }) {
			w.seeToDeadHost(s, revives)
		}
	}
	if !whole() {
		var p *process
		w.locked(func() { p = w.slots[0].process })
		status := must(p.engine.Status(newErrand(), web))[0]
		w.locked(func() {
			w.breachf(10, "%d slots are not served, %s after the last fault: %s %s", size, slotPatience, status.Error, must(json.Marshal(status.Members)))
		})
	}
	w.locked(w.judgeParts)
}

// floats reports whether a floating address leads to the server.
func (w *world) floats(s openstackfake.Server) bool {
	return slices.ContainsFunc(w.nova.Ports(), func(p openstackfake.Port) bool {
		return p.Server == s.ID && slices.ContainsFunc(w.nova.FloatingIPs(), func(ip openstackfake.FloatingIP) bool { return ip.Port != nil && *ip.Port == p.ID })
	})
}

func (w *world) seeToDeadHost(s openstackfake.Server, revives bool) {
	var p *process
	w.locked(func() {
		if p = w.slots[0].process; revives {
			w.nova.ChangeServer(s.ID, func(s *openstackfake.Server) { s.HostDead = false })
		} else {
			w.nova.Fence(s.ID)
			w.slotLedger.fenced[s.ID] = true
			w.tally["fenced host"]++
		}
	})
	if !revives {
		// The operator asks again for as long as the server is there.
		_, _ = p.engine.Steer(newErrand(), web, members.Request{Verb: members.Replace, Member: s.ID, Fenced: true})
	}
}

func (w *world) judgeParts() {
	var names []string
	for _, p := range w.nova.Ports() {
		names = append(names, p.Name)
	}
	for _, ip := range w.nova.FloatingIPs() {
		names = append(names, ip.Description)
	}
	for _, v := range w.nova.Volumes() {
		names = append(names, v.Name)
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(names))); len(distinct) < len(names) {
		w.breachf(10, "a slot has some part twice: %v", names)
	}
	if corrupted := w.nova.Corrupted(); len(corrupted) > 0 {
		w.breachf(10, "volumes %v had two writers", corrupted)
	}
}
