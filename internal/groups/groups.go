// Package groups reads and changes the groups in a store: directly, or through a server's routes under /v1/groups.
package groups

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/user"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/core"
)

// A Service answers the same way whether it is Local or a Client. An error that is not an *Error says nothing
// about the group: the store or the server could not be reached, and a write may or may not have happened.
type Service interface {
	Info(ctx context.Context) (Info, error)
	// List returns the stored groups, in the order of their names.
	List(ctx context.Context) ([]Group, error)
	Get(ctx context.Context, name string) (Group, error)
	// Put creates or changes a group. The same definition again changes nothing, and any definition calls off a deletion.
	Put(ctx context.Context, c Change) (Result, error)
	// Rename keeps the group's members, state and history. Repeating it succeeds.
	Rename(ctx context.Context, r Rename) (Group, error)
	// Delete returns at once. While the result has a Group, the deployment is still at work on its members.
	Delete(ctx context.Context, d Deletion) (Result, error)
}

// Info describes a store.
type Info struct {
	// Store is its id, which is empty until something has been written to it.
	Store string `json:"store"`
	// Former holds the ids of the stores from which it was imported.
	Former []string `json:"former,omitempty"`
}

// A Group is a stored group.
type Group struct {
	Name      string    `json:"name"`
	Store     string    `json:"store"`
	Revision  int       `json:"revision"`
	Owner     string    `json:"owner"`
	Team      string    `json:"team,omitempty"`
	ChangedBy string    `json:"changed_by"`
	Changed   time.Time `json:"changed"`
	// Definition has a mask in place of each secret: see config.Masks.
	Definition json.RawMessage `json:"definition"`
	// Deleting is empty unless the group is being deleted.
	Deleting Fate `json:"deleting,omitempty"`
	// Standby says that the policy file has a group of the same name and resource, which runs in this one's place.
	Standby bool        `json:"standby,omitempty"`
	Status  core.Status `json:"status"`
	// Progress says how far the group has come since its last change.
	Progress core.Progress `json:"progress"`
}

// A Claim says by what right a group is changed.
type Claim struct {
	// Owner must be the group's. It defaults to the caller's team, or else to DefaultOwner.
	Owner string `json:"owner,omitempty"`
	// Revision, unless it is 0, must be the group's.
	Revision int `json:"revision,omitempty"`
	// Force takes the group from another owner.
	Force bool `json:"force,omitempty"`
}

// DefaultOwner owns the groups for which nobody named an owner.
const DefaultOwner = "admin"

// A Change is a group's next definition.
type Change struct {
	Name string `json:"-"`
	// Definition is what would stand under the name in a policy file. A mask in it keeps the stored secret.
	Definition json.RawMessage `json:"definition"`
	Claim
	DryRun bool `json:"dry_run,omitempty"`
	// SkipCheck keeps the cloud from being asked, as it otherwise is for a dry run and for a resource that is new or changed.
	SkipCheck bool `json:"skip_check,omitempty"`
	// Move allows the name and the resource of one of the policy file's groups. It stands by until the file drops that one.
	Move bool `json:"move,omitempty"`
}

// A Rename gives a group another name.
type Rename struct {
	Name string `json:"-"`
	To   string `json:"to"`
	Claim
}

// A Deletion ends a group.
type Deletion struct {
	Name string `json:"-"`
	Claim
	// Members defaults to DeleteMembers. A resource whose cloud keeps the size is always left as it is.
	Members Fate `json:"members,omitempty"`
}

// A Fate is what becomes of a deleted group's members.
type Fate string

// The fates.
const (
	// DeleteMembers drains and deletes them, and then deletes the group's alarms.
	DeleteMembers Fate = "delete"
	// KeepMembers leaves them running, without Bellows's tags, and deletes the group's alarms.
	KeepMembers Fate = "keep"
	// Forget drops the definition at once, and touches nothing in the cloud.
	Forget Fate = "forget"
)

// A Result is what came of a change, or would.
type Result struct {
	// Group is nil if there is no such group now. After a dry run it is the group as it was.
	Group   *Group              `json:"group"`
	Changes []config.Difference `json:"changes,omitempty"`
	// Size is the decision that follows from the definition, or nil if it is not known.
	Size     *core.Change `json:"size,omitempty"`
	Warnings []string     `json:"warnings,omitempty"`
}

// User names whoever runs this process, for the history: BELLOWS_USER, or else the login and the host.
func User() string {
	login := "unknown"
	if u, err := user.Current(); err == nil {
		login = u.Username
	}
	host, _ := os.Hostname() // A host without a name leaves only the login.
	return cmp.Or(os.Getenv("BELLOWS_USER"), login+"@"+host)
}
