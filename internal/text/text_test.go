package text

import "testing"

func TestLine(t *testing.T) {
	for in, want := range map[string]string{
		"plain, it's größer": "plain, it's größer",
		"a\nb\tc":            `a\nb\tc`,
		"\x1b[2Jgone":        `\x1b[2Jgone`,
		"left\u202ethgir":    `left\u202ethgir`,
		"bad \xff byte":      "bad \ufffd byte",
	} {
		if got := Line(in); got != want {
			t.Errorf("Line(%q) = %q, want %q", in, got, want)
		}
	}
}
