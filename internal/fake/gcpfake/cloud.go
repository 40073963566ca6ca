// Package gcpfake stands in for Compute Engine, GKE and Cloud Monitoring, which
// have no emulator. It speaks their HTTP protocol for the calls that Bellows
// makes, and refuses what Google's documentation says that Google refuses. It
// serves tests and the demo.
package gcpfake

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/api/cloudresourcemanager/v1"
	"google.golang.org/api/monitoring/v3"
)

// A Project is everything that a Cloud holds. Once it is served, touch it and
// what it points to only inside Cloud.Do.
type Project struct {
	ID string
	// Number, if set, names the project in requests as well as its ID does.
	Number string
	Groups []*Group
	Pools  []*Pool
	Series []*Series
	// Policies are as they were written: one is enabled unless ForceSendFields says that it is not.
	// Their alerts stay open when they are disabled or deleted.
	Policies []*monitoring.AlertPolicy
	Alerts   []*monitoring.Alert
	// APIs are served beside Compute Engine, GKE and Monitoring.
	APIs []API

	// Denied lists the permissions that the caller lacks.
	Denied []string
	// Unreachable lists regions without which Monitoring answers.
	Unreachable []string
	// ExecutionError, if set, is why the last page of time series is incomplete.
	ExecutionError string
	// PageSize, if set, is the most items or points in one reply.
	PageSize int
	// Slow leaves operations running until Cloud.Finish.
	Slow bool
	// Failure, if set, is the error with which operations end.
	Failure string
	// Writes counts the operations that were started.
	Writes int
}

// An API holds the resources of one more of Google's APIs, in a file of its own.
type API interface {
	// route adds the API's methods, with Cloud.handle.
	route(c *Cloud)
}

// A Cloud is the http.Handler of all the APIs.
type Cloud struct {
	now func() time.Time
	mux *http.ServeMux

	mu         sync.Mutex
	project    *Project
	operations []*operation
}

type operation struct {
	name, location, requestID string
	pool                      *Pool // nil for Compute's
	apply                     func()
	done                      bool
	failure                   string
}

// New serves project, on the given clock.
func New(project *Project, now func() time.Time) *Cloud {
	c := &Cloud{now: now, mux: http.NewServeMux(), project: project}
	c.routeCompute()
	c.routeContainer()
	c.routeMonitoring()
	c.routeLists()
	for _, api := range project.APIs {
		api.route(c)
	}
	c.mux.HandleFunc("POST /v1/projects/{call}", c.serve(c.testPermissions))
	return c
}

func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) { c.mux.ServeHTTP(w, r) }

// Do runs f while no request is being served.
func (c *Cloud) Do(f func(*Project)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f(c.project)
}

// Finish ends every running operation.
func (c *Cloud) Finish() {
	c.Do(func(*Project) {
		for _, op := range c.operations {
			c.finish(op)
		}
	})
}

// start returns the operation as it began, although it ends at once unless the project is slow.
func (c *Cloud) start(op *operation) *operation {
	c.project.Writes++
	op.name = fmt.Sprintf("operation-%d", len(c.operations)+1)
	c.operations = append(c.operations, op)
	begun := *op
	if !c.project.Slow {
		c.finish(op)
	}
	return &begun
}

func (c *Cloud) finish(op *operation) {
	if op.done {
		return
	}
	if op.done, op.failure = true, c.project.Failure; op.failure == "" {
		op.apply()
	}
}

// getOperation returns the method that reads an operation, in the form that describe gives it.
func (c *Cloud) getOperation(describe func(*operation) json.Marshaler) method {
	return func(r *http.Request) (json.Marshaler, *refusal) {
		for _, op := range c.operations {
			if op.name == r.PathValue("name") && op.location == r.PathValue("location") {
				return describe(op), nil
			}
		}
		return nil, notFound(r)
	}
}

// A refusal is Google's error reply.
type refusal struct {
	code                    int
	status, reason, message string
}

func notFound(r *http.Request) *refusal {
	_, name, _ := strings.Cut(r.URL.Path, "/projects/")
	return &refusal{http.StatusNotFound, "NOT_FOUND", "notFound", fmt.Sprintf("The resource 'projects/%s' was not found", name)}
}

func invalid(format string, args ...any) *refusal {
	return &refusal{http.StatusBadRequest, "INVALID_ARGUMENT", "invalid", fmt.Sprintf(format, args...)}
}

type method func(*http.Request) (json.Marshaler, *refusal)

// handle routes a method of the project that needs a permission.
func (c *Cloud) handle(pattern, permission string, m method) {
	c.mux.HandleFunc(pattern, c.serve(func(r *http.Request) (json.Marshaler, *refusal) {
		switch {
		case r.PathValue("project") != c.project.ID && r.PathValue("project") != c.project.Number:
			return nil, notFound(r)
		case slices.Contains(c.project.Denied, permission):
			return nil, &refusal{http.StatusForbidden, "PERMISSION_DENIED", "forbidden", fmt.Sprintf("Required '%s' permission", permission)}
		}
		return m(r)
	}))
}

func (c *Cloud) serve(m method) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		reply, refused := m(r)
		if refused == nil {
			_ = json.NewEncoder(w).Encode(reply)
			return
		}
		w.WriteHeader(refused.code)
		message, _ := json.Marshal(refused.message)
		fmt.Fprintf(w, `{"error":{"code":%d,"status":%q,"message":%s,"errors":[{"domain":"global","reason":%q,"message":%[3]s}]}}`,
			refused.code, refused.status, message, refused.reason)
	}
}

func (c *Cloud) testPermissions(r *http.Request) (json.Marshaler, *refusal) {
	var request cloudresourcemanager.TestIamPermissionsRequest
	if r.PathValue("call") != c.project.ID+":testIamPermissions" || json.NewDecoder(r.Body).Decode(&request) != nil {
		return nil, notFound(r)
	}
	granted := slices.DeleteFunc(request.Permissions, func(p string) bool { return slices.Contains(c.project.Denied, p) })
	return cloudresourcemanager.TestIamPermissionsResponse{Permissions: granted}, nil
}

// page returns the items that the request's page token asks for, and the next token.
func page[T any](c *Cloud, r *http.Request, items []T) ([]T, string) {
	first, _ := strconv.Atoi(r.FormValue("pageToken"))
	items = items[min(max(first, 0), len(items)):]
	if size := c.project.PageSize; size > 0 && len(items) > size {
		return items[:size], strconv.Itoa(first + size)
	}
	return items, ""
}
