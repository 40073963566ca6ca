package config

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/bellows-autoscaler/bellows/internal/field"
)

type teamKeys struct {
	Groups        Patterns            `key:"groups,required" min:"1" hint:"name at least one, such as shop-*" doc:"The names of its groups. In these lists '*' stands for any text."`
	AdminTokens   field.Named[Digest] `key:"admin_tokens" doc:"The SHA-256 of each token that may read, change, pin and pause its groups, by the token's name."`
	WebhookTokens field.Named[Digest] `key:"webhook_tokens" doc:"The SHA-256 of each token that may raise its alarms, by the token's name."`
	limitKeys
}

// A Team has tokens of its own, which reach only these groups and alarms.
type Team struct{ Groups, Alarms Patterns }

// A Token is one of a team's.
type Token struct {
	Team, Name string
	// Admin is set for a token of the admin routes, and not for one of the webhooks.
	Admin bool
}

// A Digest is the SHA-256 of a token, so that a policy file holds no secret.
type Digest [sha256.Size]byte

// DecodeField implements field.Decoder. No fault quotes the value, which may be the token itself.
func (d *Digest) DecodeField(v field.Value) {
	sum, err := hex.DecodeString(strings.TrimSpace(v.Text()))
	if copy(d[:], sum); err != nil || len(sum) != len(d) {
		v.Faultf(`must be the token's SHA-256, in 64 hex digits, as from: printf %%s "$TOKEN" | sha256sum`)
	} else if *d == sha256.Sum256(nil) || *d == sha256.Sum256([]byte("\n")) {
		v.Faultf("is the SHA-256 of an empty token")
	}
}

// DescribeField implements field.Describer.
func (*Digest) DescribeField() field.Type {
	return field.Type{Kind: field.KindText, Pattern: `^\s*[0-9a-fA-F]{64}\s*$`}
}

func (c *Config) addTeams(teams byName[teamKeys]) {
	c.Teams, c.Tokens = map[string]Team{}, map[Digest]Token{}
	for _, team := range teams {
		k := team.Value
		c.limits[team.Name] = limits{k.withDefaults(limitKeys{Alarms: k.Groups}), "teams." + team.Name}
		c.Teams[team.Name] = Team{Groups: k.Groups, Alarms: c.limits[team.Name].Alarms}
		for i, token := range slices.Concat(k.AdminTokens, k.WebhookTokens) {
			if other, taken := c.Tokens[token.Value]; taken {
				token.At.Faultf("is the same as token %q of team %q; give each a secret of its own", other.Name, other.Team)
			}
			c.Tokens[token.Value] = Token{Team: team.Name, Name: token.Name, Admin: i < len(k.AdminTokens)}
		}
	}
}

// Sees reports whether the team may read and steer the group. The empty team sees every group.
func (c *Config) Sees(team string, g *Group) bool {
	return team == "" || c.MayName(team, g.Policy.Name) && (g.Stored.Team == "" || g.Stored.Team == team)
}

// MayName reports whether a group of this name can be the team's.
func (c *Config) MayName(team, group string) bool {
	return team == "" || c.Teams[team].Groups.Match(group)
}
