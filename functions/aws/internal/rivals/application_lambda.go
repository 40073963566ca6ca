//go:build lambda.norpc

package rivals

import (
	"context"
	"errors"

	"github.com/bellows-autoscaler/bellows/functions/aws/internal/account"
)

// application is never called in the Lambda, which has no doctor. The linker would drop the
// real one's calls, but not the tables that its SDK builds at every cold start.
func application(context.Context, *account.Account, string, string) ([]string, error) {
	return nil, errors.New("a build with the tag lambda.norpc has no client of Application Auto Scaling")
}
