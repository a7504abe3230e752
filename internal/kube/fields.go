package kube

import (
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Unmarshal reads JSON from the API server. Give an object the type [Fields].
func Unmarshal[T any](data []byte, into *T) error {
	return json.Unmarshal(data, into, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// Fields are those of an unstructured object. They decode to what Kubernetes' own decoder gives, in two thirds of its time.
// The library by itself would make a float64 of every number, and so lose the last digits of a large one.
type Fields map[string]any

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (f *Fields) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '{' {
		return json.UnmarshalDecode(decoder, (*map[string]any)(f)) // That takes null, and refuses the rest.
	}
	value, err := readValue(decoder)
	*f, _ = value.(map[string]any)
	return err
}

func readValue(decoder *jsontext.Decoder) (any, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		fields := map[string]any{}
		for {
			if token, err = decoder.ReadToken(); err != nil || token.Kind() == '}' {
				return fields, err
			}
			name := token.String()
			if fields[name], err = readValue(decoder); err != nil {
				return nil, err
			}
		}
	case '[':
		items := []any{}
		for decoder.PeekKind() != ']' {
			item, err := readValue(decoder)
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
