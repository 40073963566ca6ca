package group

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/members"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

// Nova's limits.
const (
	maxTag      = 60
	maxTags     = 50
	maxMetadata = 128
	maxItem     = 255
	maxUserData = 65535 / 4 * 3
)

var metadataKey = regexp.MustCompile(`^[a-zA-Z0-9_:. -]+$`)

// Keys are those of the kind in a policy file.
type Keys struct {
	field.Place `doc:"A group of Nova servers. A unit is a server." example:"name: shop-web, flavor: m1.small, image: debian-12, networks: [private]"`
	Name        string `key:"name,required" doc:"Unique in the project, up to 52 characters. The members are the servers tagged 'bellows:NAME', and no others."`
	Cloud       string `key:"cloud" unset:"'OS_CLOUD', else the 'OS_*' variables" doc:"An entry of 'clouds.yaml'. Tokens are renewed, and the file is read again each time."`
	templateKeys
	Fallbacks distinct       `key:"fallback_flavors" doc:"Flavors to try, in order, when no host in a zone takes 'flavor'."`
	Zones     distinct       `key:"availability_zones" unset:"Nova's choice" doc:"Members are [spread evenly](openstack.md#zones-and-flavors) over those that work."`
	Probe     *probeKeys     `key:"probe" doc:"A health check of each member, at its fixed address on the first network."`
	Balancer  *balancerKeys  `key:"load_balancer" doc:"The Octavia pool that the members join."`
	Balancers []balancerKeys `key:"load_balancers" max:"10" doc:"Several pools, each with the keys of 'load_balancer', in place of that. A leaving member waits for the longest 'drain'."`
	ScaleIn   string         `key:"scale_in" default:"oldest" choices:"oldest,newest" doc:"Which member [scale-in](openstack.md#scale-in-and-the-load-balancer) takes, other things being equal."`
	Heal      healKeys       `key:"heal" unset:"on" doc:"How [failed members are replaced](openstack.md#healing)."`
	Roll      *rollKeys      `key:"roll" unset:"off" doc:"[Replace members](members.md#rolls) whose template is out of date."`
	Slots     *slotKeys      `key:"slots" unset:"off" doc:"Give each member a [number, addresses and volumes](members.md#slots) that outlive its server."`
	Hooks     hooksKeys      `key:"hooks" doc:"[Ask and tell](members.md#hooks) members before they go, and after they come."`
	WatchTag  string         `key:"watch_tag" doc:"In shadow mode only: count the servers with this tag instead, such as a Heat stack's."`
}

type rollKeys struct {
	field.Place
	Batch       int           `key:"batch" default:"1" min:"1" max:"100" doc:"How many are replaced at a time."`
	Canary      time.Duration `key:"canary" doc:"How long the first new member must stay healthy before any other is replaced."`
	DeleteFirst bool          `key:"delete_first" default:"false" doc:"Whether old members go before their replacements come, when a quota has no room for both."`
	OnFailure   string        `key:"on_failure" default:"back" choices:"back,stop" doc:"Whether a failed roll goes back to the last template that worked, or leaves the new members."`
}

type templateKeys struct {
	field.Place
	Flavor         string                      `key:"flavor,required" doc:"A name or an id. A name is looked up every five minutes, and must match one thing."`
	Image          string                      `key:"image,required" doc:"A name or an id, as for 'flavor'. Give a hidden or community image by its id, since Glance does not list it."`
	Networks       []string                    `key:"networks,required" min:"1" hint:"name at least one network" doc:"Names or ids, as for 'flavor'."`
	SecurityGroups distinct                    `key:"security_groups" doc:"Names or ids."`
	Metadata       field.Named[field.Verbatim] `key:"metadata" doc:"Nova metadata for each server. With slots, '{{slot}}' in a value is the number."`
	Tags           []string                    `key:"tags" doc:"Up to 47 further Nova tags for each server."`
	ConfigDrive    bool                        `key:"config_drive" default:"false" doc:"Whether each server gets a config drive."`
	UserData       field.Verbatim              `key:"user_data,secret" doc:"Plain text, not base64. With slots, '{{slot}}' is the number."`
	KeyPair        string                      `key:"key_pair" doc:"The key pair's name. It must belong to the user behind the credential."`
	BootVolume     struct {
		Size int    `key:"size,required" min:"1" max:"1048576" doc:"The size in GiB."`
		Type string `key:"type" doc:"The volume type. It needs Stein."`
	} `key:"boot_volume" doc:"Boot from a volume made from the image. It is deleted with its server."`
	ServerGroup string `key:"server_group" doc:"An existing Nova server group, for anti-affinity."`
}

type balancerKeys struct {
	Pool   string        `key:"pool,required" doc:"A name or an id."`
	Port   int           `key:"port,required" min:"1" max:"65535" doc:"The port on which the members serve."`
	Subnet string        `key:"subnet" doc:"A name or an id. It is needed unless the servers are on the balancer's own."`
	Drain  time.Duration `key:"drain" default:"1m" doc:"How long a leaving member drains."`
}

type healKeys struct {
	Enabled          bool          `key:"enabled" default:"true" doc:"Whether failed members are replaced."`
	After            time.Duration `key:"after" default:"2m" doc:"How long a member must have been failing."`
	BuildTimeout     time.Duration `key:"build_timeout" default:"15m" above:"0" doc:"How long a server may take to build, reboot, rebuild or resize."`
	MaxFailedPercent int           `key:"max_failed_percent" default:"50" min:"0" max:"100" doc:"When more than this share has failed, it is an [outage](openstack.md#outages)."`
	Quiet            time.Duration `key:"quiet" default:"10m" doc:"After an outage, healing resumes once no more members have failed for this long."`
	Try              []remedy      `key:"try" doc:"What to do to a failed member before replacing it, in order: any of 'start', 'reboot' and 'rebuild'."`
}

// A remedy is one of heal.try.
type remedy members.Power

var remedies = []string{string(members.Start), string(members.Reboot), string(members.Rebuild)}

func (r *remedy) DecodeField(v field.Value) { *r = remedy(field.Choice(v, "", remedies...)) }

func (*remedy) DescribeField() field.Type { return field.Type{Kind: field.KindText, Choices: remedies} }

func (k Keys) spec(g policy.Group) members.Spec {
	h := k.Heal
	s := members.Spec{
		Name: k.Name, Zones: k.Zones, Fallbacks: len(k.Fallbacks), AntiAffinity: k.ServerGroup != "", NewestFirst: k.ScaleIn == "newest",
		Heal: members.Healing{Enabled: h.Enabled, After: h.After, BuildTimeout: h.BuildTimeout, MaxFailedPercent: h.MaxFailedPercent, Quiet: h.Quiet},
		Max:  g.Max, Warmup: g.Warmup, Shadow: g.Mode == policy.Shadow,
	}
	for _, r := range h.Try {
		s.Heal.Try = append(s.Heal.Try, members.Power(r))
	}
	checkTag(k.At("name"), maxTag-len(tagPrefix))
	checkTag(k.At("watch_tag"), maxTag)
	if k.Has("watch_tag") && !s.Shadow {
		k.At("watch_tag").Faultf("watches servers that are not the group's, so it needs mode: shadow; remove it when the group goes live")
	}
	for _, lb := range k.balancers() {
		s.Balanced, s.Drain = true, max(s.Drain, lb.Drain)
	}
	if r := k.Roll; r != nil {
		s.Roll = members.Rollout{Batch: r.Batch, Canary: r.Canary, DeleteFirst: r.DeleteFirst, GoBack: r.OnFailure == "back"}
	}
	// Bellows's own items must fit beside the user's.
	room := maxMetadata - 2 - min(len(k.Fallbacks), 1)
	if k.Slots != nil {
		room -= 2
	}
	if len(k.Metadata) > room {
		k.At("metadata").Faultf("has %d items; keep at most %d", len(k.Metadata), room)
	}
	return s
}

func (k Keys) balancers() []balancerKeys {
	for i, lb := range k.Balancers {
		if slices.ContainsFunc(k.Balancers[:i], func(o balancerKeys) bool { return o.Pool == lb.Pool }) {
			k.At("load_balancers").Faultf("has pool %q twice; keep one", lb.Pool)
		}
	}
	if k.Balancer == nil {
		return k.Balancers
	}
	if k.Has("load_balancers") {
		k.At("load_balancer").Faultf("does not go with load_balancers; move it into that list")
	}
	return []balancerKeys{*k.Balancer}
}

func (k templateKeys) template() template {
	t := template{
		Flavor: k.Flavor, Image: k.Image, Networks: k.Networks, KeyPair: k.KeyPair, ServerGroup: k.ServerGroup,
		UserData: string(k.UserData), ConfigDrive: k.ConfigDrive, VolumeSize: k.BootVolume.Size, VolumeType: k.BootVolume.Type,
		SecurityGroups: slices.Sorted(slices.Values(k.SecurityGroups)),
		Tags:           slices.Compact(slices.Sorted(slices.Values(k.Tags))),
		Metadata:       k.metadata(),
	}
	if len(t.UserData) > maxUserData {
		k.At("user_data").Faultf("has %d bytes, and Nova takes %d; fetch the rest at boot", len(t.UserData), maxUserData)
	}
	for _, v := range k.At("tags").List() {
		checkTag(v, maxTag)
		if tag := v.Text(); strings.HasPrefix(tag, tagPrefix) || strings.HasPrefix(tag, storePrefix) || tag == protectedTag {
			v.Faultf("%q is one of Bellows's own tags; choose another", tag)
		}
	}
	// The group's tag, the store's and one more, for protection or a take-over, must fit beside them.
	if len(t.Tags) > maxTags-3 {
		k.At("tags").Faultf("has %d tags; keep at most %d", len(t.Tags), maxTags-3)
	}
	return t
}

func (k templateKeys) metadata() map[string]string {
	items := map[string]string{}
	for _, item := range k.Metadata {
		items[item.Name] = string(item.Value)
		switch {
		case slices.Contains([]string{templateKey, slotKey, batchKey, fallbackKey}, item.Name):
			item.At.Faultf("is written by Bellows; remove it")
		case !metadataKey.MatchString(item.Name) || len(item.Name) > maxItem:
			item.At.Faultf("Nova takes only ASCII letters, digits, spaces and _:.- in a key, up to %d of them", maxItem)
		case utf8.RuneCountInString(string(item.Value)) > maxItem:
			item.At.Faultf("is longer than the %d characters that Nova takes", maxItem)
		}
	}
	return items
}

func checkTag(v field.Value, limit int) {
	switch text := v.Text(); {
	case utf8.RuneCountInString(text) > limit:
		v.Faultf("goes into a Nova tag, so it may have at most %d characters", limit)
	case strings.ContainsAny(text, "/,"):
		v.Faultf("goes into a Nova tag, so it may hold no / and no comma")
	case text != strings.TrimSpace(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r > 0xFFFF }):
		v.Faultf("%q has a character that Nova cannot store, or a space at one end", text)
	}
}

// distinct is a list in which no name is repeated.
type distinct []string

func (d *distinct) DecodeField(v field.Value) {
	seen := map[string]bool{}
	for _, item := range v.List() {
		if seen[item.Name()] {
			item.Faultf("%q is listed twice; keep one", item.Name())
		}
		*d, seen[item.Name()] = append(*d, item.Name()), true
	}
}
