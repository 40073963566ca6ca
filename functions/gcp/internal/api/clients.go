// Package api holds what every call to Google shares: clients, names and the classes of errors.
//
// A generated Service must stay out of generic code, and out of the fields and
// method signatures of any type that is put in an interface. The linker would
// then keep every method of its API, which adds half to the function's size.
package api

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"google.golang.org/api/cloudresourcemanager/v1"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/container/v1"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/monitoring/v3"
	"google.golang.org/api/option"
	"google.golang.org/api/run/v2"
	htransport "google.golang.org/api/transport/http"

	"github.com/bellows-autoscaler/bellows/shared/cloud"
)

// Clients opens Google's clients at first use, over one authenticated connection pool.
type Clients struct {
	// Endpoint replaces Google's hosts, and is sent no credentials.
	Endpoint string

	mu     sync.Mutex
	client *http.Client
}

// httpClient returns the shared client. A failure to find credentials is not remembered.
func (c *Clients) httpClient() (*http.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.client != nil {
		return c.client, nil
	}
	credentials := option.WithScopes(compute.CloudPlatformScope)
	if c.Endpoint != "" {
		credentials = option.WithoutAuthentication()
	}
	// The context outlives the call: tokens are refreshed under it.
	client, _, err := htransport.NewClient(context.Background(), credentials, option.WithTelemetryDisabled())
	if err != nil {
		return nil, cloud.Refusef("no Google credentials: %w", err)
	}
	c.client = &http.Client{Transport: retryingReads{client.Transport}}
	return c.client, nil
}

// Call sends request, unless it is nil, as JSON, and reads the answer into reply. It fails as a generated client does.
func (c *Clients) Call(ctx context.Context, method, url string, request, reply any) error {
	client, err := c.httpClient()
	if err != nil {
		return err
	}
	var body []byte
	if request != nil {
		if body, err = json.Marshal(request); err != nil {
			return err
		}
	}
	r, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	r.Header.Set("Content-Type", "application/json")
	response, err := client.Do(r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := googleapi.CheckResponse(response); err != nil {
		return err
	}
	return json.NewDecoder(response.Body).Decode(reply)
}

// Compute returns a client of Compute Engine.
func Compute(c *Clients) (*compute.Service, error) {
	options, err := c.options("/compute/v1/")
	if err != nil {
		return nil, err
	}
	return compute.NewService(context.Background(), options...)
}

// Container returns a client of GKE.
func Container(c *Clients) (*container.Service, error) {
	options, err := c.options("/")
	if err != nil {
		return nil, err
	}
	return container.NewService(context.Background(), options...)
}

// Monitoring returns a client of Cloud Monitoring.
func Monitoring(c *Clients) (*monitoring.Service, error) {
	options, err := c.options("/")
	if err != nil {
		return nil, err
	}
	return monitoring.NewService(context.Background(), options...)
}

// Run returns a client of Cloud Run.
func Run(c *Clients) (*run.Service, error) {
	options, err := c.options("/")
	if err != nil {
		return nil, err
	}
	return run.NewService(context.Background(), options...)
}

// options returns those with which a generated client is opened. The base path is that of the API on its own host.
func (c *Clients) options(basePath string) ([]option.ClientOption, error) {
	client, err := c.httpClient()
	options := []option.ClientOption{option.WithHTTPClient(client)}
	if c.Endpoint != "" {
		options = append(options, option.WithEndpoint(strings.TrimSuffix(c.Endpoint, "/")+basePath))
	}
	return options, err
}

// ExaminePermission checks for a permission that only a write would otherwise show to be missing.
func (c *Clients) ExaminePermission(ctx context.Context, project, permission string) cloud.Finding {
	f := cloud.Finding{Check: "permission to resize"}
	granted, err := c.granted(ctx, project, permission)
	switch {
	case err != nil:
		f.Detail = Explain("test for "+permission, err).Error()
		f.Fix = "enable cloudresourcemanager.googleapis.com, which only this check uses"
	case !granted:
		f.Detail = fmt.Sprintf("these credentials lack %s in %s", permission, project)
		f.Fix = "grant " + permission
	default:
		f.Detail = permission + " is granted"
	}
	return f
}

func (c *Clients) granted(ctx context.Context, project, permission string) (bool, error) {
	options, err := c.options("/")
	if err != nil {
		return false, err
	}
	s, err := cloudresourcemanager.NewService(ctx, options...)
	if err != nil {
		return false, err
	}
	request := &cloudresourcemanager.TestIamPermissionsRequest{Permissions: []string{permission}}
	reply, err := s.Projects.TestIamPermissions(project, request).Context(ctx).Do()
	return err == nil && len(reply.Permissions) > 0, err
}
