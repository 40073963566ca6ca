// Package account holds what every AWS service shares: a region and a role,
// clients that open at first use, AWS's rate limits, and the classes of errors.
package account

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"
	"golang.org/x/time/rate"

	"github.com/bellows-autoscaler/bellows/shared/cloud"
)

const (
	// These keep a call and its retries inside an order's lease.
	attemptTimeout = 10 * time.Second
	maxBackoff     = 2 * time.Second
	// idleConnections lets a tick's parallel calls keep their connections.
	idleConnections = 64
)

// A Pool has one Account for each region and role.
type Pool struct {
	// Base is the configuration of every account. If it is nil, the SDK's usual one is loaded at first use.
	Base *aws.Config
	// Unpaced lifts the rate limits, for a stand-in on a virtual clock.
	Unpaced bool

	mu       sync.Mutex
	accounts map[place]*Account
}

type place struct{ region, role string }

// Account returns the account that a role reaches in a region. Either may be
// empty, for the process's own.
func (p *Pool) Account(region, role string) *Account {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := place{region, role}
	if p.accounts == nil {
		p.accounts = map[place]*Account{}
	}
	if p.accounts[at] == nil {
		p.accounts[at] = &Account{place: at, pool: p, limiters: newLimiters(), clients: map[reflect.Type]any{}}
	}
	return p.accounts[at]
}

func (p *Pool) config(ctx context.Context) (aws.Config, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.Base != nil {
		return *p.Base, nil
	}
	client := awshttp.NewBuildableClient().WithTimeout(attemptTimeout).WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConnsPerHost = idleConnections
	})
	base, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(client), config.WithRetryer(func() aws.Retryer {
		return retry.NewStandard(func(o *retry.StandardOptions) { o.MaxBackoff = maxBackoff })
	}))
	if err != nil {
		return aws.Config{}, fmt.Errorf("loading the AWS configuration: %w", err)
	}
	p.Base = &base
	return base, nil
}

// An Account is one region, as one role sees it.
type Account struct {
	place
	pool     *Pool
	limiters map[string]*rate.Limiter

	mu      sync.Mutex
	config  *aws.Config
	clients map[reflect.Type]any
}

// Client returns the account's client of one service, given that service's NewFromConfig. If the
// account cannot be opened, it returns a client that refuses every call with the reason, and tries again next time.
func Client[C, O any](ctx context.Context, a *Account, build func(aws.Config, ...func(*O)) *C) *C {
	a.mu.Lock()
	defer a.mu.Unlock()
	if client, ok := a.clients[reflect.TypeFor[C]()].(*C); ok {
		return client
	}
	if a.config == nil {
		cfg, err := a.open(ctx)
		if err != nil {
			refuse := func(*middleware.Stack) error { return cloud.Refuse(err) }
			return build(aws.Config{APIOptions: []func(*middleware.Stack) error{refuse}})
		}
		a.config = &cfg
	}
	client := build(*a.config)
	a.clients[reflect.TypeFor[C]()] = client
	return client
}

func (a *Account) open(ctx context.Context) (aws.Config, error) {
	cfg, err := a.pool.config(ctx)
	if err != nil {
		return cfg, err
	}
	if cfg.Region = cmp.Or(a.region, cfg.Region); cfg.Region == "" {
		return cfg, errors.New("no AWS region is set; set AWS_REGION")
	}
	if a.role != "" {
		role := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), a.role, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = "bellows"
		})
		cfg.Credentials = aws.NewCredentialsCache(role, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
	}
	cfg.APIOptions = append([]func(*middleware.Stack) error{a.Pace("")}, cfg.APIOptions...)
	return cfg, nil
}

// Batch names the reads of one API that can share a call in this account.
func (a *Account) Batch(api, scope string, limit int) cloud.Batch {
	return cloud.Batch{Key: fmt.Sprintf("aws/%s %s %s %s", api, a.region, a.role, scope), Limit: limit}
}
