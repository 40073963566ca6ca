// Package awsfake is a stand-in for the parts of AWS that Bellows calls. It speaks
// their HTTP protocols, so that the real SDK runs against it, and refuses what they
// refuse. Every region and account holds the same resources, under ARNs of its own.
// It checks no signature.
package awsfake

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"golang.org/x/time/rate"
)

// A State is everything that the stand-in holds.
type State struct {
	// Services are by "cluster/name". The other maps are by name, id or URL.
	Services   map[string]*Service
	SpotFleets map[string]*SpotFleet
	Clusters   map[string]*Cluster
	Groups     map[string]*Group
	Queues     map[string]*Queue
	Alarms     map[string]*Alarm
	// MuteRules hold the names of the alarms that each active rule mutes.
	MuteRules map[string][]string
	// Metrics are by namespace, name and sorted dimensions: "AWS/ECS CPUUtilization ClusterName=prod ServiceName=web".
	Metrics map[string][]Sample
	// Expressions hold, by its text, the keys of the Metrics that stand for each one's result.
	Expressions map[string][]string
	Tables      map[string]*Table

	// PageSize, if set, is the most items or datapoints in one reply.
	PageSize int
	// Calls are all that have arrived, in order.
	Calls []Call
	// Intercept, if set, sees each call first, and may fail it.
	Intercept func(Call) *Fault

	// insights is the quota of Metrics Insights queries.
	insights *rate.Limiter
}

// A Call is one request.
type Call struct {
	Operation string
	// Region and AccessKey are those of its signature. An assumed role's key is ASSUMED.
	Region, AccessKey string
	// Input is its parameters, as JSON or as a form.
	Input string

	// account is an assumed role's, and otherwise 111122223333.
	account string
}

// A Fault is an error's reply.
type Fault struct {
	// Status defaults to 400.
	Status        int
	Code, Message string
	// Late lets the call take effect first, as if only its reply were lost.
	Late bool

	extra object
}

func fault(code, format string, args ...any) *Fault {
	return &Fault{Code: code, Message: fmt.Sprintf(format, args...)}
}

// A Cloud is an http.Handler.
type Cloud struct {
	mu    sync.Mutex
	state State
}

// New returns an empty Cloud.
func New() *Cloud {
	return &Cloud{state: State{
		Services: map[string]*Service{}, SpotFleets: map[string]*SpotFleet{}, Clusters: map[string]*Cluster{},
		Groups: map[string]*Group{}, Queues: map[string]*Queue{}, Alarms: map[string]*Alarm{}, MuteRules: map[string][]string{},
		Metrics: map[string][]Sample{}, Expressions: map[string][]string{}, Tables: map[string]*Table{},
		insights: rate.NewLimiter(10, 10),
	}}
}

// With lets f read and change the state between two calls.
func (c *Cloud) With(f func(*State)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f(&c.state)
}

// Config returns an SDK configuration for a Cloud served at address. It takes
// nothing from the environment, and retries without a pause.
func Config(address string) aws.Config {
	return aws.Config{
		Region:       "us-east-1",
		BaseEndpoint: &address,
		Credentials:  credentials.NewStaticCredentialsProvider("FAKE", "fake", ""),
		Retryer: func() aws.Retryer {
			return retry.NewStandard(func(o *retry.StandardOptions) {
				o.Backoff = retry.BackoffDelayerFunc(func(int, error) (time.Duration, error) { return 0, nil })
			})
		},
	}
}

type object = map[string]any

// An operation takes a Call's Input.
type operation func(s *State, input string) (object, *Fault)

func fromJSON[In any](f func(*State, In) (object, *Fault)) operation {
	return func(s *State, input string) (object, *Fault) {
		var in In
		if err := json.Unmarshal([]byte(input), &in); err != nil {
			return nil, fault("SerializationException", "%v", err)
		}
		return f(s, in)
	}
}

func fromForm(f func(*State, url.Values) (object, *Fault)) operation {
	return func(s *State, input string) (object, *Fault) {
		form, _ := url.ParseQuery(input)
		return f(s, form)
	}
}

var operations = map[string]operation{
	"DescribeServices":          fromJSON(describeServices),
	"ListTasks":                 fromJSON(listTasks),
	"GetTaskProtection":         fromJSON(getTaskProtection),
	"DescribeLifecycleHooks":    fromForm(describeHooks),
	"UpdateService":             fromJSON(updateService),
	"DescribeSpotFleetRequests": fromForm(describeSpotFleets),
	"ModifySpotFleetRequest":    fromForm(modifySpotFleet),
	"DescribeAutoScalingGroups": fromForm(describeGroups),
	"DescribeInstanceRefreshes": fromForm(describeRefreshes),
	"SetDesiredCapacity":        fromForm(setDesiredCapacity),
	"AssumeRole":                fromForm(assumeRole),
	"DescribeCluster":           onCluster(anyLayout, describeCluster),
	"GetManagedScalingPolicy":   fromJSON(getManagedScalingPolicy),
	"ListInstanceGroups":        onCluster(groupLayout, listInstanceGroups),
	"ModifyInstanceGroups":      onCluster(groupLayout, modifyInstanceGroups),
	"ListInstanceFleets":        onCluster(fleetLayout, listInstanceFleets),
	"ModifyInstanceFleet":       onCluster(fleetLayout, modifyInstanceFleet),
	"DescribeAlarms":            fromJSON(describeAlarms),
	"ListAlarmMuteRules":        fromJSON(listMuteRules),
	"GetAlarmMuteRule":          fromJSON(getMuteRule),
	"GetMetricData":             fromJSON(getMetricData),
	"GetQueueAttributes":        fromJSON(getQueueAttributes),
	"GetItem":                   onTable(getItem),
	"PutItem":                   onTable(putItem),
	"TransactWriteItems":        fromJSON(transactWriteItems),
	"Query":                     onTable(query),
	"Scan":                      onTable(scan),
	"DeleteItem":                onTable(deleteItem),
	"BatchWriteItem":            fromJSON(batchWriteItem),
}

var credential = regexp.MustCompile(`Credential=([^/]+)/\d+/([^/]+)/([^/]+)/`)

func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	signed := credential.FindStringSubmatch(r.Header.Get("Authorization"))
	if err != nil || signed == nil {
		http.Error(w, "not a signed AWS request", http.StatusForbidden)
		return
	}
	call := Call{AccessKey: signed[1], Region: signed[2], Input: string(body)}
	call.account = cmp.Or(r.Header.Get("X-Amz-Security-Token"), "111122223333")
	var write func(http.ResponseWriter, string, object, *Fault)
	if _, target, ok := strings.Cut(r.Header.Get("X-Amz-Target"), "."); ok {
		call.Operation, write = target, writeJSON
	} else if _, name, ok := strings.Cut(r.URL.Path, "/operation/"); ok {
		call.Operation, call.Input, write = name, cborToJSON(body), writeCBOR
	} else {
		form, _ := url.ParseQuery(call.Input)
		if call.Operation, write = form.Get("Action"), writeQuery; signed[3] == "ec2" {
			write = writeEC2
		}
	}
	reply, failure := c.answer(call)
	write(w, call.Operation, reply, failure)
}

func (c *Cloud) answer(call Call) (object, *Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := &c.state
	s.Calls = append(s.Calls, call)
	var injected *Fault
	if s.Intercept != nil {
		if injected = s.Intercept(call); injected != nil && !injected.Late {
			return nil, injected
		}
	}
	do := operations[call.Operation]
	if do == nil {
		return nil, fault("InvalidAction", "The stand-in has no operation %s.", call.Operation)
	}
	reply, failure := do(s, call.Input)
	if injected != nil {
		return nil, injected
	}
	return reply, failure
}

// page returns the items from a token on, and the next token, which is nil at the end.
func page[T any](s *State, items []T, token string) ([]T, any) {
	from, _ := strconv.Atoi(token)
	items = items[min(from, len(items)):]
	if s.PageSize == 0 || len(items) <= s.PageSize {
		return items, nil
	}
	return items[:s.PageSize], strconv.Itoa(from + s.PageSize)
}

// members returns a form's list, whose keys are the prefix and a number.
func members(form url.Values, prefix string) []string {
	var list []string
	for i := 1; form.Has(prefix + strconv.Itoa(i)); i++ {
		list = append(list, form.Get(prefix+strconv.Itoa(i)))
	}
	return list
}

// arn names a resource in the region and account of the call being answered.
func (s *State) arn(service, resource string) string {
	call := s.Calls[len(s.Calls)-1]
	return arn.ARN{Partition: "aws", Service: service, Region: call.Region, AccountID: call.account, Resource: resource}.String()
}

// assumeRole makes the role's account the session token, which later calls bring back.
func assumeRole(_ *State, form url.Values) (object, *Fault) {
	role, err := arn.Parse(form.Get("RoleArn"))
	if err != nil {
		return nil, fault("ValidationError", "RoleArn is not an ARN.")
	}
	return object{"Credentials": object{
		"AccessKeyId": "ASSUMED", "SecretAccessKey": "fake", "SessionToken": role.AccountID, "Expiration": "2999-01-01T00:00:00Z",
	}}, nil
}
