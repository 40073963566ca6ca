package definitions

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/core"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

// A publication is a deployment's policy file without its secrets. From it a command that has only the
// store knows the file's groups, and what a stored group may name. No deployment takes its settings from it.
type publication struct {
	Format  int       `json:"format"`
	Changed time.Time `json:"changed"`
	// Digest tells one policy from another, secrets included.
	Digest string `json:"digest"`
	// OneOff says that a command published it, and not a server or a function.
	OneOff bool `json:"one_off,omitempty"`
	// Contents is the JSON of a published, under gzip.
	Contents []byte `json:"contents"`

	published
	unread error
}

type published struct {
	Policy string   `json:"policy,omitempty"`
	Offers []string `json:"offers,omitempty"`
	// Groups are those of the file that run, by name.
	Groups map[string]fileGroup `json:"groups,omitempty"`
}

type fileGroup struct {
	Resource string `json:"resource"`
	// Fingerprint is the group's with its secrets.
	Fingerprint string `json:"fingerprint"`
}

// maxPublished bounds what a damaged publication can expand to.
const maxPublished = 32 << 20

func readPublication(ctx context.Context, s store.Store, id string) *publication {
	p := &publication{}
	if err := read(ctx, s, bodyPrefix+id, p, &p.Format); err != nil {
		return &publication{unread: err}
	}
	contents, err := gzip.NewReader(bytes.NewReader(p.Contents))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(contents, maxPublished)).Decode(&p.published)
	}
	if err != nil {
		return &publication{unread: fmt.Errorf("the store's copy of the policy file is damaged: %w", err)}
	}
	return p
}

// Publish puts the policy file in the store, unless it is there already. A command leaves a deployment's in place.
func (s *Source) Publish(ctx context.Context, now time.Time, oneOff bool) error {
	v := s.View()
	upToDate := func() bool {
		p := s.snapshot.Load().policy
		return p != nil && p.unread == nil && (oneOff && !p.OneOff || p.Digest == v.digest() && p.OneOff == oneOff)
	}
	if upToDate() {
		return nil
	}
	policy, err := v.file.Public()
	if err != nil {
		return err
	}
	var contents bytes.Buffer
	zipped := gzip.NewWriter(&contents)
	if err := errors.Join(json.NewEncoder(zipped).Encode(published{string(policy), v.file.Offers(), v.running}), zipped.Close()); err != nil {
		return err
	}
	return s.swapIndex(ctx, func(next *index) (string, error) {
		if upToDate() {
			return "", core.ErrUnchanged
		}
		next.Policy = newID()
		p := publication{Format: core.Format, Changed: now, Digest: v.digest(), OneOff: oneOff, Contents: contents.Bytes()}
		return next.Policy, write(ctx, s.store, bodyPrefix+next.Policy, "", p)
	})
}

func (v *View) computeDigest() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, string(v.file.Text()), v.file.Offers(), v.running)))
}

// parse returns the policy as the deployment has it, but for its secrets.
func (p *publication) parse(providers []cloud.Provider) (*config.Config, error) {
	if p.unread != nil {
		return nil, p.unread
	}
	cfg, err := config.ParsePublic("the deployment's policy", []byte(p.Policy), p.Offers, providers...)
	if err != nil {
		return nil, fmt.Errorf("this Bellows cannot load the policy that the deployment has put in the store; use the deployment's version:\n%w", err)
	}
	for _, g := range cfg.Groups {
		g.Fingerprint = p.Groups[g.Policy.Name].Fingerprint
	}
	return cfg, nil
}

// HasPolicyFile reports whether the deployment, as of the last Refresh, has a policy file that says anything.
func (s *Source) HasPolicyFile() bool {
	p := s.snapshot.Load().policy
	return p != nil && p.Policy != "{}" && p.Policy != `{"groups":{}}`
}

// HasOtherDeployment reports whether, as of the last Refresh, a server or a function has published another policy than this source's.
func (s *Source) HasOtherDeployment() bool {
	p := s.snapshot.Load().policy
	return p != nil && !p.OneOff && p.Digest != s.View().digest()
}

// IsBlank reports whether the store, as of the last Refresh, has never had a stored group or a deployment's policy.
func (s *Source) IsBlank() bool { return s.snapshot.Load().version == "" }
