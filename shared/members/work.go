package members

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Work is what an order asks of the cloud. It is a stored format.
type Work struct {
	// Mark is in the name of every batch, and sets this order's members apart.
	Mark   string       `json:"mark,omitempty"`
	Create []Batch      `json:"create,omitempty"`
	Delete []Ref        `json:"delete,omitempty"`
	Pool   []PoolChange `json:"pool,omitempty"`
	// Store is the id with which members are marked when they are created or claimed.
	Store string  `json:"store,omitempty"`
	Claim []Claim `json:"claim,omitempty"`
	// Volumes are the ids of boot volumes to delete, if they are still there.
	Volumes []string      `json:"volumes,omitempty"`
	Power   []PowerChange `json:"power,omitempty"`
	Marks   []Mark        `json:"marks,omitempty"`
	Parts   []PartChange  `json:"parts,omitempty"`
}

// IsZero reports whether there is nothing to do.
func (w Work) IsZero() bool {
	return len(w.Create)+len(w.Delete)+len(w.Pool)+len(w.Claim)+len(w.Volumes)+len(w.Power)+len(w.Marks)+len(w.Parts) == 0
}

// A Batch is Count members in one zone, named Name-1, Name-2 and so on.
type Batch struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
	Zone  string `json:"zone,omitempty"`
	// Template is empty for the policy's. Otherwise it is that of Memory.Worked.
	Template string `json:"template,omitempty"`
	// Fallback is 0 for the template's flavor, and n for the nth fallback.
	Fallback int `json:"fallback,omitempty"`
	// Spare says that the group lacks nothing without it, so that a refusal is no error.
	Spare bool `json:"spare,omitempty"`
	// Slot is set for a batch of one that fills a slot.
	Slot *SlotOrder `json:"slot,omitempty"`
}

// A SlotOrder is what a slot gives its server.
type SlotOrder struct {
	Number int    `json:"number"`
	Name   string `json:"name"`
	// Ports and Volumes are ids, in the template's order.
	Ports   []string `json:"ports"`
	Volumes []string `json:"volumes,omitempty"`
}

// Member returns the name of the batch's nth member.
func (b Batch) Member(n int) string {
	if b.Slot != nil {
		return b.Slot.Name
	}
	return fmt.Sprintf("%s-%d", b.Name, n)
}

func (b Batch) owns(m Member) bool {
	return b.Name != "" && (m.Batch == b.Name || strings.HasPrefix(m.Name, b.Name+"-"))
}

// A Ref names a member. The name is for messages.
type Ref struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// A Claim gives a member the store's mark, and then takes away those of the stores in Drop.
type Claim struct {
	Member Ref      `json:"server"`
	Drop   []string `json:"drop,omitempty"`
}

// A Power is a change of a server's state that keeps its addresses and volumes.
type Power string

// The changes. Stop lets the guest shut down, and Reboot does not. Rebuild puts the server's own image back on its disk.
const (
	Start   Power = "start"
	Stop    Power = "stop"
	Reboot  Power = "reboot"
	Rebuild Power = "rebuild"
)

// A PowerChange is one for one member.
type PowerChange struct {
	Verb   Power `json:"verb"`
	Member Ref   `json:"server"`
}

// A Mark is a Protect, an Unprotect or a Release, which change only a member's tags.
type Mark struct {
	Verb   Verb `json:"verb"`
	Member Ref  `json:"server"`
}

// A PoolVerb is a change to a pool.
type PoolVerb string

// The changes. Drain stops new connections, and lets the open ones finish.
const (
	Join  PoolVerb = "join"
	Drain PoolVerb = "drain"
	Leave PoolVerb = "leave"
)

// A PoolChange adds, drains or removes one member's backend.
type PoolChange struct {
	Verb   PoolVerb `json:"verb"`
	Pool   string   `json:"pool"`
	Member Ref      `json:"server"`
	// Backend is the id of the one to drain or remove. At and Subnet are for a join.
	Backend string         `json:"member,omitempty"`
	At      netip.AddrPort `json:"at,omitzero"`
	Subnet  string         `json:"subnet,omitempty"`
	Reason  string         `json:"reason,omitempty"`
}

// Shows reports whether the listing holds everything that the work had to create. A spare
// batch may have been refused without an error. If it was not, Memory.Awaited has it.
func (l Listing) Shows(w Work) bool {
	return !slices.ContainsFunc(w.Create, func(b Batch) bool { return !b.Spare && l.Lacks(b) > 0 })
}

// Lacks returns how many of the batch's members are not listed.
func (l Listing) Lacks(b Batch) int {
	n := b.Count
	for _, m := range l.Members {
		if b.owns(m) {
			n--
		}
	}
	return max(n, 0)
}
