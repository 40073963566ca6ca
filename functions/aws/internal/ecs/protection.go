package ecs

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/bellows-autoscaler/bellows/functions/aws/internal/account"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
)

// maxProtections is the most tasks that one GetTaskProtection call takes.
const maxProtections = 10

var protectionActions = []string{"ecs:ListTasks", "ecs:GetTaskProtection"}

// Protection implements cloud.Protector. A service has no such setting, so only its tasks can show that they protect themselves.
func (s *service) Protection(ctx context.Context) cloud.Finding {
	const fix = "have each worker turn on task scale-in protection while it has a job, with a PUT to $ECS_AGENT_URI/task-protection/v1/state, " +
		"and allow its role ecs:UpdateTaskProtection; for jobs under two minutes, a stopTimeout and finishing on SIGTERM will do"
	switch tasks, protected, err := s.protectedTasks(ctx); {
	case err != nil:
		return account.Unchecked(err)
	case tasks == 0:
		return cloud.Finding{Detail: "no task is running, so none shows that it protects its jobs", Fix: fix}
	case protected == 0:
		return cloud.Finding{Detail: fmt.Sprintf("none of %d tasks is protected, so ECS may stop one in the middle of a job", tasks), Fix: fix}
	default:
		return cloud.Finding{Detail: fmt.Sprintf("%d of %d tasks are protected from scale-in", protected, tasks)}
	}
}

// protectedTasks looks at one page of tasks, which is enough to show whether the workers protect themselves.
func (s *service) protectedTasks(ctx context.Context) (tasks, protected int, err error) {
	client := account.Client(ctx, s.Account, ecs.NewFromConfig)
	listed, err := client.ListTasks(ctx, &ecs.ListTasksInput{Cluster: &s.cluster.written, ServiceName: &s.service.name})
	if err != nil {
		return 0, 0, err
	}
	for some := range slices.Chunk(listed.TaskArns, maxProtections) {
		out, err := client.GetTaskProtection(ctx, &ecs.GetTaskProtectionInput{Cluster: &s.cluster.written, Tasks: some})
		if err != nil {
			return 0, 0, err
		}
		for _, task := range out.ProtectedTasks {
			if task.ProtectionEnabled {
				protected++
			}
		}
	}
	return len(listed.TaskArns), protected, nil
}
