package server

import (
	"errors"
	"io"

	jsoniter "github.com/json-iterator/go"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

// json-iterator is archived. It stays because Kubernetes' own decoder costs a tenth of the throughput: see docs/design/performance.md.

// decodeReview returns the request of an AdmissionReview, or nil if it has
// none. Decoding is most of what a review costs, and walking the tokens once
// takes about half as long as Unmarshal, for the same objects.
func decodeReview(body []byte, rule guard.Rule) (*request, error) {
	tokens := jsoniter.ParseBytes(jsoniter.ConfigDefault, body)
	var req *request
	tokens.ReadMapCB(func(tokens *jsoniter.Iterator, key string) bool {
		if key != "request" {
			tokens.Skip()
		} else if !tokens.ReadNil() {
			req = &request{rule: rule}
			tokens.ReadMapCB(req.decodeField)
		}
		return tokens.Error == nil
	})
	// The library's own error quotes the body, which may be a Secret's.
	if tokens.Error != nil || tokens.WhatIsNext() != jsoniter.InvalidValue || !errors.Is(tokens.Error, io.EOF) {
		return nil, errors.New("the body is no AdmissionReview")
	}
	return req, nil
}

func (r *request) decodeField(tokens *jsoniter.Iterator, key string) bool {
	switch key {
	case "uid":
		tokens.ReadVal(&r.UID)
	case "kind":
		tokens.ReadVal(&r.Kind)
	case "resource":
		tokens.ReadVal(&r.Resource)
	case "subResource":
		tokens.ReadVal(&r.SubResource)
	case "namespace":
		tokens.ReadVal(&r.Namespace)
	case "name":
		tokens.ReadVal(&r.Name)
	case "operation":
		tokens.ReadVal(&r.Operation)
	case "userInfo":
		tokens.ReadVal(&r.UserInfo)
	case "dryRun":
		tokens.ReadVal(&r.DryRun)
	case "options":
		tokens.ReadVal(&r.Options)
	case "object":
		r.Object = decodeObject(tokens, r.unread())
	case "oldObject":
		r.OldObject = decodeObject(tokens, r.unread())
	default:
		tokens.Skip()
	}
	return tokens.Error == nil
}

// fieldTree names fields of an object. A field without a tree of its own is meant whole.
type fieldTree map[string]fieldTree

// unread returns the fields that need not be decoded. The poison rule only compares the images of an update,
// and these fields are half of a workload.
func (r *request) unread() fieldTree {
	if r.rule == guard.RulePoison && r.Operation == admissionv1.Update && r.Kind.Group != v1alpha1.Group {
		return fieldTree{"status": nil, "metadata": {"managedFields": nil}}
	}
	return nil
}

func decodeObject(tokens *jsoniter.Iterator, unread fieldTree) map[string]any {
	if tokens.ReadNil() {
		return nil
	}
	fields := map[string]any{}
	tokens.ReadMapCB(func(tokens *jsoniter.Iterator, key string) bool {
		switch within, isNamed := unread[key]; {
		case isNamed && within == nil:
			tokens.Skip()
		case isNamed && tokens.WhatIsNext() == jsoniter.ObjectValue:
			fields[key] = decodeObject(tokens, within)
		default:
			fields[key] = decodeValue(tokens)
		}
		return tokens.Error == nil
	})
	return fields
}

// decodeValue gives the types of an unstructured object, whose whole numbers are int64.
func decodeValue(tokens *jsoniter.Iterator) any {
	switch tokens.WhatIsNext() {
	case jsoniter.ObjectValue:
		return decodeObject(tokens, nil)
	case jsoniter.ArrayValue:
		items := []any{}
		tokens.ReadArrayCB(func(tokens *jsoniter.Iterator) bool {
			items = append(items, decodeValue(tokens))
			return tokens.Error == nil
		})
		return items
	case jsoniter.NumberValue:
		number := tokens.ReadNumber()
		if whole, err := number.Int64(); err == nil {
			return whole
		}
		fraction, err := number.Float64()
		if err != nil {
			tokens.ReportError("reading a number", err.Error())
		}
		return fraction
	default:
		return tokens.Read()
	}
}
