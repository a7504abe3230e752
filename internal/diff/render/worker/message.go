package worker

import (
	"errors"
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

// decoding reads CBOR. Unlike JSON it tells 1000000 from 1000000.0, which a template prints as 1e+06.
func decoding() cbor.DecMode {
	mode, _ := cbor.DecOptions{ // The options are constants, and valid.
		DefaultMapType:   reflect.TypeFor[map[string]any](),
		IntDec:           cbor.IntDecConvertSignedOrFail,
		UTF8:             cbor.UTF8DecodeInvalid,
		MaxNestedLevels:  math.MaxUint16,
		MaxArrayElements: math.MaxInt32,
		MaxMapPairs:      math.MaxInt32,
	}.DecMode()
	return mode
}

// Packed is a value as it travels between processes. It takes a tenth of the value's memory.
type Packed[Value any] []byte

// Pack encodes a value.
func Pack[Value any](value Value) (Packed[Value], error) { return cbor.Marshal(value) }

// Unpack returns a new copy of the value.
func (p Packed[Value]) Unpack() (value Value, err error) {
	err = decoding().Unmarshal(p, &value)
	return value, err
}
