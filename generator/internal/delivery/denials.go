package delivery

import (
	"errors"
	"maps"
	"regexp"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// denials are the missing rights that have been reported, so that a loop does not repeat them at every pass.
type denials struct {
	mutex    sync.Mutex
	reported map[denial]bool
}

// denial leaves out the object, since one missing right refuses many.
type denial struct {
	consequence, kind string
	// right is empty when an admission policy refused.
	right string
}

var missingRight = regexp.MustCompile(`cannot \w+ resource "[^"]+"`)

// add reports whether the denial is new.
func (d *denials) add(consequence string, err error) bool {
	met := denial{consequence: consequence, right: missingRight.FindString(err.Error())}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		met.kind = status.ErrStatus.Details.Kind
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.reported == nil {
		d.reported = map[denial]bool{}
	}
	isNew := !d.reported[met]
	d.reported[met] = true
	return isNew
}

func (d *denials) forget(consequence string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	maps.DeleteFunc(d.reported, func(met denial, _ bool) bool { return met.consequence == consequence })
}
