package groups

import (
	"errors"
	"fmt"

	"github.com/bellows-autoscaler/bellows/internal/field"
)

// A Code is the kind of a refusal. Each *Error is its Code, to errors.Is.
type Code string

func (c Code) Error() string { return string(c) }

// The codes.
const (
	ErrNotFound Code = "not-found"
	// ErrConflict is a revision that is not the group's.
	ErrConflict Code = "conflict"
	// ErrTaken is a name, a resource or an alarm that is another's. ErrInFile is one of the policy file's, and is ErrTaken too.
	ErrTaken  Code = "taken"
	ErrInFile Code = "in-file"
	// ErrForbidden is something outside the limits of the caller or the deployment.
	ErrForbidden Code = "forbidden"
	// ErrInvalid is a request that is wrong, or that names something which the cloud does not know.
	ErrInvalid Code = "invalid"
)

// An Error is a refusal, after which nothing has changed.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// Faults are the keys at fault, if any are. errors.As finds them too.
	Faults field.Faults `json:"faults,omitempty"`
	// Store is the id of the store that has no such group, beside ErrNotFound.
	Store string `json:"store,omitempty"`
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() []error {
	causes := []error{e.Code}
	if e.Code == ErrInFile {
		causes = append(causes, ErrTaken)
	}
	if len(e.Faults) > 0 {
		causes = append(causes, e.Faults)
	}
	return causes
}

func (c Code) errorf(format string, args ...any) *Error {
	return &Error{Code: c, Message: fmt.Sprintf(format, args...)}
}

// of returns the refusal for a definition's faults.
func (c Code) of(err error) *Error {
	err = field.WithoutLines(err)
	faults, _ := errors.AsType[field.Faults](err)
	return &Error{Code: c, Message: err.Error(), Faults: faults}
}

// at returns the refusal for one key of a definition.
func (c Code) at(group, key, format string, args ...any) *Error {
	return c.of(field.Faults{{File: group, Key: key, Message: fmt.Sprintf(format, args...)}})
}
