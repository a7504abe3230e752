package worker

import (
	"errors"
	"io"
	"math"
	"reflect"
	"time"

	"github.com/fxamacker/cbor/v2"
)

// request is what a worker is told.
type request[Job any] struct {
	Job     Job
	CPUTime time.Duration
}

// message is what a worker says: that it is at some file, or that it is done.
type message[Result any] struct {
	At     string
	Done   bool
	Result Result
	Error  string
}

func (m message[Result]) err() error {
	if m.Error == "" {
		return nil
	}
	return errors.New(m.Error)
}

// newDecoder reads CBOR. Unlike JSON it tells 1000000 from 1000000.0, which a template prints as 1e+06.
func newDecoder(from io.Reader) *cbor.Decoder {
	mode, _ := cbor.DecOptions{ // The options are constants, and valid.
		DefaultMapType:   reflect.TypeFor[map[string]any](),
		IntDec:           cbor.IntDecConvertSignedOrFail,
		UTF8:             cbor.UTF8DecodeInvalid,
		MaxNestedLevels:  math.MaxUint16,
		MaxArrayElements: math.MaxInt32,
		MaxMapPairs:      math.MaxInt32,
	}.DecMode()
	return mode.NewDecoder(from)
}
