package doctor

import (
	"errors"
	"time"

	"github.com/bellows-autoscaler/bellows/internal/field"
	"github.com/bellows-autoscaler/bellows/shared/config"
)

// A Validation is what is wrong with a policy file. Its JSON form is that of "bellows check".
type Validation struct {
	File     string        `json:"file"`
	Valid    bool          `json:"valid"`
	Groups   []string      `json:"groups"`
	Faults   []field.Fault `json:"faults"`
	Warnings []field.Fault `json:"warnings"`
}

// Validate loads a policy file, and calls no cloud. Faults in the file are part of the result, and no error.
func Validate(file string, load func(string) (*config.Config, error), now time.Time) (Validation, error) {
	v := Validation{File: file, Groups: []string{}, Faults: []field.Fault{}, Warnings: []field.Fault{}}
	cfg, err := load(file)
	if faults, ok := errors.AsType[field.Faults](err); ok {
		v.Faults = faults
		return v, nil
	} else if err != nil {
		return v, err
	}
	v.Valid, v.Warnings = true, append(v.Warnings, cfg.Warnings...)
	for _, g := range cfg.Groups {
		v.Groups = append(v.Groups, g.Policy.Name)
		for _, s := range g.Policy.Schedules {
			// A dated schedule that is over may have a mistyped year.
			if !s.Until.IsZero() && !now.Before(s.Until) {
				key := "groups." + g.Policy.Name + ".schedules." + s.Name
				v.Warnings = append(v.Warnings, field.Fault{File: file, Key: key, Message: "it ended at " + s.Until.UTC().Format(time.RFC3339) + ", and will not open again"})
			}
		}
	}
	return v, nil
}
