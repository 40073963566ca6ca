package discover

import (
	"context"
	"maps"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/container/v1"

	"github.com/bellows-autoscaler/bellows/functions/gcp/internal/api"
	"github.com/bellows-autoscaler/bellows/internal/discovery"
)

// nodePools adds GKE's pools, and takes their instance groups out of groups.
func (s *finder) nodePools(ctx context.Context, groups map[place]*compute.InstanceGroupManager) {
	var clusters []*container.Cluster
	s.read(ctx, "GKE clusters", "container.clusters.list", func() error {
		service, err := api.Container(s.clients)
		if err != nil {
			return err
		}
		listed, err := service.Projects.Locations.Clusters.List("projects/" + s.Project + "/locations/-").Context(ctx).Do()
		if err == nil {
			clusters = listed.Clusters
			s.unreachable("GKE clusters", listed.MissingZones)
		}
		return err
	})
	for _, cluster := range clusters {
		for _, pool := range cluster.NodePools {
			size, counted := 0, true
			for _, link := range pool.InstanceGroupUrls {
				if g := groups[placeOf(link)]; g != nil {
					size += int(g.TargetSize)
				} else {
					counted = false
				}
				delete(groups, placeOf(link))
			}
			s.addPool(cluster, pool, size, counted)
		}
	}
}

func (s *finder) addPool(cluster *container.Cluster, pool *container.NodePool, size int, counted bool) {
	labels := map[string]string{}
	maps.Copy(labels, cluster.ResourceLabels)
	if pool.Config != nil {
		maps.Copy(labels, pool.Config.ResourceLabels)
	}
	switch address := "node pool " + cluster.Location + "/" + cluster.Name + "/" + pool.Name; {
	case !s.inRegion(cluster.Location) || !s.Filter.Matches(labels, pool.Name, cluster.Name+"/"+pool.Name):
	case cluster.Autopilot != nil && cluster.Autopilot.Enabled:
		s.Skipf(address, "it is in an Autopilot cluster, whose nodes only GKE can size")
	case pool.Autoscaling != nil && pool.Autoscaling.Enabled:
		values := discovery.Describe(&container.NodePool{Name: pool.Name, Autoscaling: pool.Autoscaling, Locations: pool.Locations}, map[string]string{"locations": "node_locations"})
		values["project"], values["location"], values["cluster"] = s.Project, cluster.Location, cluster.Name
		s.Scalers = append(s.Scalers, discovery.Resource{Type: "google_container_node_pool", Address: address, Name: pool.Name, Values: values})
	case !counted:
		s.Skipf(address, "its size is in its instance groups, which could not be listed")
	default:
		s.Unscaled = append(s.Unscaled, discovery.Unscaled{Address: address, Name: pool.Name, Size: size, Keys: map[string]string{
			"kind": "gcp/gke-node-pool", "project": s.Project, "location": cluster.Location, "cluster": cluster.Name, "name": pool.Name,
		}})
	}
}
