// Package discover lists what Bellows can scale in one Google Cloud project, with the
// autoscalers that Google runs on it. It only reads, and the function does not link it.
package discover

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"

	"google.golang.org/api/googleapi"
	"google.golang.org/api/run/v2"

	"github.com/bellows-autoscaler/bellows/functions/gcp/internal/api"
	"github.com/bellows-autoscaler/bellows/internal/discovery"
)

// Options need only the project.
type Options struct {
	// Endpoint is the URL of a stand-in for Google's APIs, which is sent no credentials.
	Endpoint string
	Project  string
	// Region, if set, leaves out what is elsewhere.
	Region string
	Filter discovery.Filter
}

type finder struct {
	discovery.Found
	Options
	clients *api.Clients
	// fatal is a failure that every other call would meet too.
	fatal error
}

// Find searches the project. A call that Google refuses costs only its own part.
func Find(ctx context.Context, o Options) (discovery.Found, error) {
	if !api.IsProject(o.Project) {
		return discovery.Found{}, fmt.Errorf("%.80q is not a project ID; write one such as shop-prod", o.Project)
	}
	s := &finder{Options: o, clients: &api.Clients{Endpoint: o.Endpoint}}
	groups, complete := s.listGroups(ctx)
	s.nodePools(ctx, groups)
	s.instanceGroups(ctx, groups, complete)
	s.workerPools(ctx)
	return s.Found, s.fatal
}

// read makes one listing, all over again if Google throttles it, and reports whether it is complete.
func (s *finder) read(ctx context.Context, what, permission string, list func() error) bool {
	if s.fatal != nil {
		return false
	}
	_, err := discovery.RetryThrottled(ctx, func() (struct{}, error) {
		if err := list(); err != nil {
			return struct{}{}, api.Explain("list "+what, err)
		}
		return struct{}{}, nil
	})
	if refusal, answered := errors.AsType[*googleapi.Error](err); err != nil && (!answered || refusal.Code == http.StatusUnauthorized) {
		s.fatal = err
	}
	return !s.Failed(what, permission, err)
}

// unreachable records the places without which Google answered.
func (s *finder) unreachable(what string, places []string) {
	if len(places) > 0 {
		s.Skipf(what, "Google could not reach %s", strings.Join(places, ", "))
	}
}

// inRegion reports whether a zone or a region is wanted.
func (s *finder) inRegion(location string) bool {
	return s.Region == "" || location == s.Region || strings.HasPrefix(location, s.Region+"-")
}

func (s *finder) workerPools(ctx context.Context) {
	const what = "Cloud Run worker pools"
	if s.Region == "" {
		s.Skipf(what, "Cloud Run lists them only for one region; give --region")
		return
	}
	var pools []*run.GoogleCloudRunV2WorkerPool
	s.read(ctx, what, "run.workerpools.list", func() error {
		service, err := api.Run(s.clients)
		if err != nil {
			return err
		}
		pools = nil // A throttled listing starts again.
		return service.Projects.Locations.WorkerPools.List("projects/"+s.Project+"/locations/"+s.Region).Pages(ctx, func(page *run.GoogleCloudRunV2ListWorkerPoolsResponse) error {
			pools = append(pools, page.WorkerPools...)
			return nil
		})
	})
	for _, p := range pools {
		name := path.Base(p.Name)
		switch address := "worker pool " + s.Region + "/" + name; {
		case !s.Filter.Matches(p.Labels, name):
		case p.Scaling == nil || p.Scaling.ScalingMode == "AUTOMATIC":
			s.Skipf(address, "Cloud Run scales it, and has no rules to translate")
		default:
			s.Unscaled = append(s.Unscaled, discovery.Unscaled{
				Address: address, Name: name, Size: int(p.Scaling.ManualInstanceCount),
				Keys: map[string]string{"kind": "gcp/worker-pool", "project": s.Project, "region": s.Region, "name": name},
			})
		}
	}
}
