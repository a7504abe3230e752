package render

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// isUnreadableSchema reports whether Helm has failed only to fetch what a $ref names. A host that answers 404 fails Flux too. failure may be nil.
func isUnreadableSchema(failure error) bool {
	return failure != nil && strings.Contains(failure.Error(), "HTTP request failed") && !strings.Contains(failure.Error(), "\n- at ")
}

// excuses reports whether all that a chart's schema objects to may come from the values that are not known.
// Helm's error has a line for each complaint, and below that an indented line for each alternative that failed.
func (r Release) excuses(failure error) bool {
	var unknown []string
	if r.HasVariables {
		unknown = pointersToVariables("", r.Values)
	}
	complaints := strings.Split(failure.Error(), "\n- at ")[1:]
	for _, complaint := range complaints {
		lines := regexp.MustCompile(`- at '([^']*)': (.*)`).FindAllStringSubmatch("- at "+complaint, -1)
		isExcused := slices.ContainsFunc(lines, func(line []string) bool {
			pointer, cause := line[1], line[2]
			// A subchart's pointers start below its name.
			isVariable := pointer != "" && slices.ContainsFunc(unknown, func(whole string) bool { return strings.HasSuffix(whole, pointer) })
			isLeftOut := strings.HasPrefix(cause, "missing propert") || strings.HasPrefix(cause, "minLength: got 0") ||
				strings.HasPrefix(cause, "got null") || strings.HasPrefix(cause, "''")
			return isVariable || r.LacksValues && isLeftOut
		})
		if !isExcused {
			return false
		}
	}
	return len(complaints) > 0
}

// pointersToVariables returns the JSON pointer of each text with a ${NAME} in it.
func pointersToVariables(pointer string, value any) (found []string) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			found = append(found, pointersToVariables(pointer+"/"+strings.NewReplacer("~", "~0", "/", "~1").Replace(key), field)...)
		}
	case []any:
		for i, item := range value {
			found = append(found, pointersToVariables(fmt.Sprint(pointer, "/", i), item)...)
		}
	case string:
		if strings.Contains(value, "${") {
			return []string{pointer}
		}
	}
	return found
}
