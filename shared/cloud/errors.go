package cloud

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Class says what is known about a failed call.
type Class int

// The classes.
const (
	// Uncertain is any unclassified error, such as a time-out. The call may yet take effect.
	Uncertain Class = iota
	// Refused did not take effect, and would fail again until somebody changes something.
	Refused
	// Deferred did not take effect, and may well succeed soon: throttled, or busy.
	Deferred
)

type classified struct {
	error
	class Class
}

func (e classified) Unwrap() error { return e.error }

// Refuse marks err as Refused. Its text should say what is wrong in the user's terms.
func Refuse(err error) error { return classified{err, Refused} }

// Refusef is Refuse of a formatted error.
func Refusef(format string, args ...any) error { return Refuse(fmt.Errorf(format, args...)) }

// Defer marks err as Deferred.
func Defer(err error) error { return classified{err, Deferred} }

type (
	quotaError struct{ error }
	zoneError  struct{ error }
	rateError  struct{ error }
)

func (e rateError) Unwrap() error { return e.error }

// Throttle marks err as Deferred by a rate limit, so that waiting is sure to help.
func Throttle(err error) error { return Defer(rateError{err}) }

// IsThrottle reports whether Throttle marked err.
func IsThrottle(err error) bool { return is[rateError](err) }

// OverQuota marks err as a refusal that deleting something would end.
func OverQuota(err error) error { return Refuse(quotaError{err}) }

// BadZone marks err as a refusal that another zone might not give.
func BadZone(err error) error { return Refuse(zoneError{err}) }

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// Unsent classifies the failure of a read with which a resize began. The resize
// itself was never sent, so its outcome is not uncertain.
func Unsent(err error) error {
	if ClassOf(err) == Uncertain {
		return Defer(err)
	}
	return err
}

type reworded struct {
	text  string
	cause error
}

func (e reworded) Error() string { return e.text }
func (e reworded) Unwrap() error { return e.cause }

// Reword returns an error that wraps cause, and shows text in place of its message.
func Reword(cause error, text string) error { return reworded{text, cause} }

// ClassOf returns the outermost class that err was given.
func ClassOf(err error) Class {
	c, _ := errors.AsType[classified](err)
	return c.class
}

// worst joins errors, and gives them the lowest of their classes, which is the least certain.
func worst(errs ...error) error {
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	if len(errs) == 0 {
		return nil
	}
	err := errors.New(OneLine(errors.Join(errs[:min(len(errs), 3)]...)))
	return classified{err, ClassOf(slices.MinFunc(errs, func(a, b error) int { return int(ClassOf(a) - ClassOf(b)) }))}
}

// OneLine returns the text of joined errors, or "" for nil.
func OneLine(err error) string {
	if err == nil {
		return ""
	}
	return strings.Join(slices.Compact(strings.Split(err.Error(), "\n")), "; ")
}

// Recover turns a provider's panic into an error, so that one group cannot stop the rest.
func Recover(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a fault in Bellows: %v", cause)
		}
	}()
	return call()
}
