// Package migrate does the work of `bellows import` and `bellows check-plan`.
package migrate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/migrate/draft"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/migrate/heat"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/migrate/native"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/migrate/plancheck"
	"github.com/bellows-autoscaler/bellows/cmd/bellows/internal/migrate/terraform"
	"github.com/bellows-autoscaler/bellows/internal/attribute"
	"github.com/bellows-autoscaler/bellows/internal/bom"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
)

// maxBytes is the largest input. The state of tens of thousands of resources is smaller.
const maxBytes = 256 << 20

// read returns the input as UTF-8.
func read(name string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(bom.NewReader(r), maxBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxBytes:
		return nil, fmt.Errorf("%s: larger than 256 MiB", name)
	case len(bytes.TrimSpace(data)) == 0:
		return nil, fmt.Errorf("%s: empty; did `terraform show -json` fail?", name)
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return nil, fmt.Errorf("%s: this is a saved plan; pass the output of `terraform show -json PLANFILE`", name)
	}
	return data, nil
}

// ImportOptions are the inputs of Import beside the file.
type ImportOptions struct {
	Heat heat.Options
	Now  time.Time
	// Providers are those that must load the result.
	Providers []cloud.Provider
	// HCL asks for bellows_group resources in place of a policy file.
	HCL bool
}

// These keys tell the inputs apart. A state may hold a Heat template as a string, so Terraform's key wins.
var (
	heatKey      = regexp.MustCompile(`(?m)(^|[\s{,])["']?heat_template_version["']?\s*:`)
	terraformKey = regexp.MustCompile(`"(format_version|lineage)"\s*:`)
)

// Import translates a state, a plan or a Heat template into a policy file that
// loads. The notes say what has no equivalent, and come even with an error.
func Import(name string, r io.Reader, options ImportOptions) ([]byte, draft.Notes, error) {
	data, err := read(name, r)
	if err != nil {
		return nil, nil, err
	}
	p, err := translate(name, data, options)
	if err != nil {
		return nil, nil, err
	}
	text, err := p.Finish(options.Providers)
	if err == nil && options.HCL {
		text, err = p.HCL(attribute.Group(options.Providers...))
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	return text, p.AllNotes(), err
}

func translate(name string, data []byte, options ImportOptions) (*draft.Policy, error) {
	if !terraformKey.Match(data) && heatKey.Match(data) {
		return heat.Import(name, data, options.Heat)
	}
	doc, err := terraform.Parse(data, cloud.Kinds(options.Providers...))
	if err != nil {
		return nil, fmt.Errorf("%s: %w; a Heat template needs its heat_template_version", name, err)
	}
	if h := options.Heat; h.Stack != "" || h.Callback != "" || len(h.Parameters)+len(h.Environments) > 0 {
		return nil, errors.New(name + ": this is Terraform's JSON, and --stack, --parameter, --environment and --callback are for a Heat template")
	}
	return native.Import(doc, options.Now)
}

// CheckPlan examines a plan, for the sizes that the providers' kinds declare. The policy file's path may be empty.
func CheckPlan(name string, r io.Reader, policyPath string, providers []cloud.Provider) (plancheck.Report, error) {
	data, err := read(name, r)
	if err != nil {
		return plancheck.Report{}, err
	}
	doc, err := terraform.Parse(data, cloud.Kinds(providers...))
	if err == nil && !doc.Plan {
		err = errors.New("this is a state, not a plan; run `terraform plan -out PLANFILE` and then `terraform show -json PLANFILE`")
	}
	if err != nil {
		return plancheck.Report{}, fmt.Errorf("%s: %w", name, err)
	}
	return plancheck.Check(doc, policyPath, providers)
}
