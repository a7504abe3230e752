package render

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

// maxStandIns bounds the values that are found by trial, each of which costs a render.
const maxStandIns = 10

// orStandIn takes the place of Helm's function required.
func orStandIn(_ string, value any) any {
	if value == nil || value == "" {
		return "${required}"
	}
	return value
}

// chartWithStandIns also stands in for each text that a template passes on without asking for it. Only the failure names that value.
func (r *Renderer) chartWithStandIns(ctx context.Context, chart packedChart, release Release) (Output, error) {
	release.HasVariables, release.LacksValues = true, true
	lacksText := regexp.MustCompile(`at <\$?\.Values\.([\w.]+)>:\s+(?:wrong type for value; expected string; got interface \{\}|invalid value; expected string)`)
	for found := 0; ; found++ {
		output, err := r.chart(ctx, chartJob{Chart: chart, Release: release})
		match := lacksText.FindStringSubmatch(fmt.Sprint(err))
		if match == nil || found == maxStandIns {
			return output, err
		}
		release.Values = loader.MergeMaps(release.Values, valueAt(match[1], "${"+match[1]+"}"))
	}
}

// valueAt returns values that have one text, at a path with dots.
func valueAt(path, text string) map[string]any {
	key, rest, isNested := strings.Cut(path, ".")
	if isNested {
		return map[string]any{key: valueAt(rest, text)}
	}
	return map[string]any{key: text}
}
