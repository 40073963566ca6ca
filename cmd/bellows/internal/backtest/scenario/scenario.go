// Package scenario runs users' tests of a policy through the engine, on a virtual clock.
package scenario

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/cloud"
	"github.com/bellows-autoscaler/bellows/shared/config"
	"github.com/bellows-autoscaler/bellows/shared/policy"
)

var defaultStart = time.Date(2026, time.January, 5, 12, 0, 0, 0, time.UTC)

// A Scenario is a group, and what happens to it.
type Scenario struct {
	Name string
	File string

	group       *config.Group
	start       time.Time
	size, grain int
	timeline    []entry
}

// Files expands each directory among paths to its .yaml and .yml files, without the policy files.
func Files(paths []string) ([]string, error) {
	var files []string
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			files = append(files, path)
			continue
		}
		names, err := os.ReadDir(path)
		if err != nil {
			return nil, err
		}
		before := len(files)
		for _, n := range names {
			file, ext := filepath.Join(path, n.Name()), strings.ToLower(filepath.Ext(n.Name()))
			if (ext == ".yaml" || ext == ".yml") && !n.IsDir() && !strings.HasPrefix(n.Name(), ".") && !isPolicy(file) {
				files = append(files, file)
			}
		}
		if len(files) == before {
			return nil, fmt.Errorf("%s holds no scenario file (.yaml or .yml)", path)
		}
	}
	return files, nil
}

func isPolicy(path string) bool {
	file, err := field.Read(path)
	if err != nil || len(file.Documents()) != 1 {
		return false
	}
	keys := file.Documents()[0].Map().Keys()
	return slices.Contains(keys, "groups") && !slices.Contains(keys, "timeline")
}

// Load reads a file's scenarios, and any warnings about them.
func Load(path string, providers ...cloud.Provider) ([]*Scenario, []field.Fault, error) {
	file, err := field.Read(path)
	if err != nil {
		return nil, nil, err
	}
	r := reader{path: path, providers: providers, configs: map[string]*config.Config{}}
	var scenarios []*Scenario
	for _, document := range file.Documents() {
		scenarios = append(scenarios, r.scenario(document.Map()))
	}
	if len(scenarios) == 0 {
		return nil, nil, fmt.Errorf("%s holds no scenario", path)
	}
	if err := file.Err(); err != nil {
		return nil, nil, err
	}
	return scenarios, file.Warnings(), nil
}

type reader struct {
	path      string
	providers []cloud.Provider
	configs   map[string]*config.Config
}

func (r *reader) scenario(m *field.Map) *Scenario {
	name := cmp.Or(m.Get("name").Text(), fmt.Sprintf("the scenario on line %d", m.Line()))
	s := &Scenario{Name: name, File: r.path, start: defaultStart, group: r.group(m)}
	if v := m.Get("start"); v.Present() {
		var err error
		if s.start, err = time.Parse(time.RFC3339, strings.Replace(v.Text(), " ", "T", 1)); err != nil {
			v.Faultf("must be a time with its zone, such as 2026-01-05T12:00:00Z")
		}
	}
	s.size = m.Get("size").Int(-1, 0, policy.MaxSize)
	if s.size < 0 && s.group != nil {
		s.size = s.group.Policy.Min
	}
	s.grain = m.Get("grain").Int(1, 1, policy.MaxSize)
	s.timeline = timeline(m.Require("timeline"), s)
	return s
}

// group returns the scenario's group, or nil if it has none that loads.
func (r *reader) group(m *field.Map) *config.Group {
	name, file := m.Require("group"), m.Get("config")
	switch {
	case !name.Present():
		return nil
	case !file.Present() && !name.IsMap():
		name.Faultf(`must be a group, or a group's name with "config" beside it`)
		return nil
	case !file.Present():
		return config.Inline(m, "group", "group", r.providers...)
	}
	path := file.Name()
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(r.path), path)
	}
	if r.configs[path] == nil {
		cfg, err := config.Load(path, r.providers...)
		if err != nil {
			file.Faultf("the policy does not load:\n%v", err)
			return nil
		}
		r.configs[path] = cfg
	}
	g := r.configs[path].Group(name.Name())
	if g == nil {
		var names []string
		for _, g := range r.configs[path].Groups {
			names = append(names, g.Policy.Name)
		}
		name.Faultf("%s has no group %q; %s", path, name.Text(), field.Suggest(name.Text(), names))
	}
	return g
}
