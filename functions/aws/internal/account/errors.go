package account

import (
	"errors"
	"fmt"
	"net"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/bellows-autoscaler/bellows/internal/redact"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
)

// Classify gives an SDK error its class, and AWS's own words without the
// request's id, so that the same fault reads the same each time. An endpoint's URL
// is shown without its credentials.
func Classify(err error) error {
	if err == nil || cloud.ClassOf(err) != cloud.Uncertain {
		return err
	}
	err = shorten(err)
	network, _ := errors.AsType[*net.OpError](err)
	response, _ := errors.AsType[*smithyhttp.ResponseError](err)
	switch code := Code(err); {
	case errors.Is(err, errRateLimited), Throttled(err):
		return cloud.Throttle(err)
	case network != nil && network.Op == "dial":
		return cloud.Defer(err)
	case code == "" || response == nil || response.HTTPStatusCode() >= http.StatusInternalServerError:
		return err
	case code == "RequestTimeout", code == "RequestTimeoutException", code == "ExpiredToken", code == "ExpiredTokenException",
		code == "RequestExpired", code == "ScalingActivityInProgress":
		return cloud.Defer(err)
	}
	return cloud.Refuse(err)
}

// Code returns AWS's error code, or "" if AWS gave no answer.
func Code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// Answered reports whether a failed call got a reply of any kind.
func Answered(err error) bool {
	response, ok := errors.AsType[*smithyhttp.ResponseError](err)
	return ok && response.HTTPStatusCode() != 0
}

// Throttled reports whether AWS rejected a call for exceeding a rate limit.
func Throttled(err error) bool {
	_, ok := retry.DefaultThrottleErrorCodes[Code(err)]
	return ok
}

func shorten(err error) error {
	op, ok := errors.AsType[*smithy.OperationError](err)
	if !ok {
		return err
	}
	// The innermost operation is the one that failed, such as AssumeRole.
	for inner := op; inner != nil; inner, _ = errors.AsType[*smithy.OperationError](inner.Err) {
		op = inner
	}
	cause := op.Err.Error()
	if api, ok := errors.AsType[smithy.APIError](op); ok {
		cause = api.ErrorCode() + ": " + api.ErrorMessage()
	} else if errors.Is(op, errRateLimited) {
		cause = errRateLimited.Error()
	}
	return cloud.Reword(err, fmt.Sprintf("%s %s: %s", op.ServiceID, op.OperationName, redact.Text(cause)))
}

// OnlyThrottles limits a retryer to calls that AWS throttled, which it did not carry out. Every
// resize needs it: if a lost request were sent again and then refused, the refusal
// would hide that the first may still take effect.
func OnlyThrottles(r aws.Retryer) aws.Retryer { return onlyThrottles{r} }

type onlyThrottles struct{ aws.Retryer }

func (onlyThrottles) IsErrorRetryable(err error) bool { return Throttled(err) }

// Unchecked is the doctor's finding for a call that failed.
func Unchecked(err error) cloud.Finding {
	return cloud.Finding{Detail: "could not look: " + Classify(err).Error(), Fix: "run the doctor with credentials that may make that call"}
}
