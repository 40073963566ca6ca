package discover

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"google.golang.org/api/compute/v1"

	"github.com/bellows-autoscaler/bellows/functions/gcp/internal/api"
	"github.com/bellows-autoscaler/bellows/functions/gcp/internal/mig"
	"github.com/bellows-autoscaler/bellows/internal/discovery"
)

// A place tells instance groups apart. A link may name the project by its ID or its number, so that is left out.
type place struct{ location, name string }

func placeOf(link string) place {
	m, _ := mig.ParseURL(link)
	return place{m.Location, m.Name}
}

func (s *finder) listGroups(ctx context.Context) (groups map[place]*compute.InstanceGroupManager, complete bool) {
	groups = map[place]*compute.InstanceGroupManager{}
	return groups, s.read(ctx, "instance groups", "compute.instanceGroupManagers.list", func() error {
		service, err := api.Compute(s.clients)
		if err != nil {
			return err
		}
		return service.InstanceGroupManagers.AggregatedList(s.Project).Pages(ctx, func(page *compute.InstanceGroupManagerAggregatedList) error {
			s.unreachable("instance groups", page.Unreachables)
			for _, scope := range page.Items {
				for _, g := range scope.InstanceGroupManagers {
					groups[placeOf(g.SelfLink)] = g
				}
			}
			return nil
		})
	})
}

func (s *finder) listAutoscalers(ctx context.Context) map[place]*compute.Autoscaler {
	autoscalers := map[place]*compute.Autoscaler{}
	s.read(ctx, "autoscalers", "compute.autoscalers.list", func() error {
		service, err := api.Compute(s.clients)
		if err != nil {
			return err
		}
		return service.Autoscalers.AggregatedList(s.Project).Pages(ctx, func(page *compute.AutoscalerAggregatedList) error {
			s.unreachable("autoscalers", page.Unreachables)
			for _, scope := range page.Items {
				for _, a := range scope.Autoscalers {
					autoscalers[placeOf(a.Target)] = a
				}
			}
			return nil
		})
	})
	return autoscalers
}

// templateLabels returns the labels of each instance template by its link, if the filter needs them. A group has none of its own.
func (s *finder) templateLabels(ctx context.Context) map[string]map[string]string {
	labels := map[string]map[string]string{}
	if len(s.Filter.Tags) == 0 {
		return labels
	}
	s.read(ctx, "the labels of instance templates", "compute.instanceTemplates.list", func() error {
		service, err := api.Compute(s.clients)
		if err != nil {
			return err
		}
		return service.InstanceTemplates.AggregatedList(s.Project).Pages(ctx, func(page *compute.InstanceTemplateAggregatedList) error {
			for _, scope := range page.Items {
				for _, t := range scope.InstanceTemplates {
					labels[t.SelfLink] = cmp.Or(t.Properties, &compute.InstanceProperties{}).Labels
				}
			}
			return nil
		})
	})
	return labels
}

// instanceGroups adds the groups, each with its autoscaler if it has one. An autoscaler stands for its group if that could not be listed.
func (s *finder) instanceGroups(ctx context.Context, groups map[place]*compute.InstanceGroupManager, complete bool) {
	autoscalers, templates := s.listAutoscalers(ctx), s.templateLabels(ctx)
	for at := range autoscalers {
		if !complete && groups[at] == nil {
			groups[at] = &compute.InstanceGroupManager{}
		}
	}
	for _, at := range slices.SortedFunc(maps.Keys(groups), func(a, b place) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.location, b.location)) }) {
		g, labels := groups[at], map[string]string{}
		maps.Copy(labels, templates[g.InstanceTemplate])
		if g.AllInstancesConfig != nil && g.AllInstancesConfig.Properties != nil {
			maps.Copy(labels, g.AllInstancesConfig.Properties.Labels)
		}
		switch address := "instance group " + at.location + "/" + at.name; {
		case !s.inRegion(at.location) || !s.Filter.Matches(labels, at.name):
		case autoscalers[at] != nil:
			s.addAutoscaler(address, autoscalers[at])
		case strings.HasPrefix(at.name, "gke-") || strings.HasPrefix(at.name, "gk3-"):
			s.Skipf(address, "by its name it belongs to a GKE node pool, which could not be listed")
		default:
			scope := "zone"
			if m, _ := mig.ParseURL(g.SelfLink); m.Regional {
				scope = "region"
			}
			s.Unscaled = append(s.Unscaled, discovery.Unscaled{Address: address, Name: at.name, Size: int(g.TargetSize), Keys: map[string]string{
				"kind": "gcp/instance-group", "project": s.Project, "name": at.name, scope: at.location,
			}})
		}
	}
}

// terraformNames are where Terraform's names differ from Compute's.
var terraformNames = map[string]string{
	"min_num_replicas": "min_replicas", "max_num_replicas": "max_replicas", "cool_down_period_sec": "cooldown_period",
	"stabilization_period_sec": "stabilization_period", "utilization_target": "target", "utilization_target_type": "type",
	"custom_metric_utilizations": "metric", "metric": "name",
}

func (s *finder) addAutoscaler(address string, a *compute.Autoscaler) {
	policy := cmp.Or(a.AutoscalingPolicy, &compute.AutoscalingPolicy{})
	attributes := discovery.Describe(policy, terraformNames)
	var schedules []any
	for _, name := range slices.Sorted(maps.Keys(policy.ScalingSchedules)) {
		schedule := discovery.Describe(policy.ScalingSchedules[name], nil)
		schedule["name"], schedules = name, append(schedules, schedule)
	}
	attributes["scaling_schedules"] = schedules
	s.Scalers = append(s.Scalers, discovery.Resource{
		Type: "google_compute_autoscaler", Address: address, Name: a.Name, Values: discovery.Attributes{"target": a.Target, "autoscaling_policy": attributes},
	})
}
