package kube

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Unmarshal reads JSON from the API server. Give an object the type [Fields].
func Unmarshal[T any](data []byte, into *T) error {
	reader := fieldReader{fieldSets: map[string]any{}}
	return json.Unmarshal(data, into, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true),
		json.WithUnmarshalers(json.UnmarshalFromFunc(reader.readFields)))
}

// Fields are those of an unstructured object. They decode to what Kubernetes' own decoder gives, in little more than half of its time.
// The library by itself would make a float64 of every number, and so lose the last digits of a large one.
//
// Equal values of fieldsV1 in one text are one map, so nothing may change such a value in place.
type Fields map[string]any

type fieldReader struct {
	// fieldSets has each fieldsV1 by its JSON. Those are half of an object, and nearly always
	// the same before and after an update, or in the neighbours of a list.
	fieldSets map[string]any
}

func (r fieldReader) readFields(decoder *jsontext.Decoder, into *Fields) error {
	if decoder.PeekKind() != '{' {
		return json.UnmarshalDecode(decoder, (*map[string]any)(into)) // That takes null, and refuses the rest.
	}
	value, err := r.readValue(decoder)
	*into, _ = value.(map[string]any)
	return err
}

func (r fieldReader) readValue(decoder *jsontext.Decoder) (any, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return r.readMembers(decoder)
	case '[':
		items := []any{}
		for decoder.PeekKind() != ']' {
			item, err := r.readValue(decoder)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		_, err = decoder.ReadToken()
		return items, err
	case '"':
		return token.String(), nil
	case '0':
		if whole, err := strconv.ParseInt(token.String(), 10, 64); err == nil {
			return whole, nil
		}
		return strconv.ParseFloat(token.String(), 64)
	case 'n':
		return nil, nil
	default:
		return token.Bool(), nil
	}
}

func (r fieldReader) readMembers(decoder *jsontext.Decoder) (map[string]any, error) {
	fields := map[string]any{}
	for {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() == '}' {
			return fields, err
		}
		name := token.String()
		if name == "fieldsV1" && r.fieldSets != nil {
			fields[name], err = r.readFieldSet(decoder)
		} else {
			fields[name], err = r.readValue(decoder)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (r fieldReader) readFieldSet(decoder *jsontext.Decoder) (any, error) {
	text, err := decoder.ReadValue()
	if known, isKnown := r.fieldSets[string(text)]; isKnown || err != nil {
		return known, err
	}
	set, err := fieldReader{}.readValue(jsontext.NewDecoder(bytes.NewBuffer(text), decoder.Options()))
	r.fieldSets[string(text)] = set
	return set, err
}
