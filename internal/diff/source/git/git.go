// Package git asks the user's own git about a repository, and changes nothing in it.
package git

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Repository is the top directory of a working tree.
type Repository string

// Open returns the repository that a directory is in.
func Open(ctx context.Context, dir string) (Repository, error) {
	top, err := Repository(dir).run(ctx, nil, "rev-parse", "--show-toplevel")
	if err == nil {
		top, err = filepath.EvalSymlinks(top)
	}
	return Repository(top), err
}

func (r Repository) run(ctx context.Context, env []string, args ...string) (string, error) {
	return r.runOn(ctx, "", env, args...)
}

func (r Repository) runOn(ctx context.Context, input string, env []string, args ...string) (string, error) {
	// Each of these settings would make git write into the repository, or export only a part of it.
	settings := []string{"-C", string(r), "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"}
	command := exec.CommandContext(ctx, "git", append(settings, args...)...)
	command.Env = slices.Concat(os.Environ(), []string{"GIT_OPTIONAL_LOCKS=0", "GIT_LFS_SKIP_SMUDGE=1"}, env)
	var complaint bytes.Buffer
	command.Stdin, command.Stderr = strings.NewReader(input), &complaint
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimSpace(complaint.String()), err.Error()))
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// list runs git and splits its output. It returns nothing if git fails, which every caller takes for an empty list.
func (r Repository) list(ctx context.Context, separator rune, args ...string) []string {
	out, _ := r.run(ctx, nil, args...)
	return split(out, separator)
}

func split(out string, separator rune) []string {
	return strings.FieldsFunc(out, func(c rune) bool { return c == separator })
}

// Commit resolves a revision. It is false if the clone does not have it.
func (r Repository) Commit(ctx context.Context, revision string) (string, bool) {
	commit, err := r.run(ctx, nil, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	return commit, err == nil
}

// MergeBase returns the commit at which HEAD left a revision. Its errors say what to do.
func (r Repository) MergeBase(ctx context.Context, revision string) (string, error) {
	const fetchAll = "Fetch the whole history: `git fetch --unshallow`, or in CI `fetch-depth: 0` (GitHub) or `GIT_DEPTH: 0` (GitLab)"
	isShallow := func() bool { return slices.Contains(r.list(ctx, '\n', "rev-parse", "--is-shallow-repository"), "true") }
	commit, found := r.Commit(ctx, revision)
	switch {
	case !found && isShallow():
		return "", fmt.Errorf("this shallow clone has no revision %q. %s, and that branch too", revision, fetchAll)
	case !found:
		return "", fmt.Errorf("this clone has no revision %q: check its spelling, or run `git fetch`", revision)
	}
	base, err := r.run(ctx, nil, "merge-base", commit, "HEAD")
	switch {
	case err != nil && isShallow():
		return "", fmt.Errorf("this clone is too shallow to have the merge base of HEAD and %s. %s", revision, fetchAll)
	case err != nil:
		return "", fmt.Errorf("HEAD and %s have no commit in common: name the branch that this one is to be merged into", revision)
	}
	return base, nil
}

// Trailers returns the values of one trailer in the commits that HEAD has and a commit lacks.
// It takes the line from anywhere in a message, since a squash puts the messages of several commits together.
func (r Repository) Trailers(ctx context.Context, since, key string) (values []string) {
	for _, line := range r.list(ctx, '\n', "log", "--no-show-signature", "--format=%B", since+"..HEAD") {
		if name, value, found := strings.Cut(line, ":"); found && strings.EqualFold(name, key) {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}

// HighestTag returns the tag with the highest version in a range, or "".
func (r Repository) HighestTag(ctx context.Context, versions *semver.Constraints) string {
	var highest *semver.Version
	for _, tag := range r.list(ctx, '\n', "tag", "--list") {
		version, err := semver.NewVersion(tag)
		if err == nil && versions.Check(version) && (highest == nil || version.GreaterThan(highest)) {
			highest = version
		}
	}
	if highest == nil {
		return ""
	}
	return highest.Original()
}

// Branch returns the branch that a revision names, without its remote. It is empty for any other revision.
func (r Repository) Branch(ctx context.Context, revision string) string {
	name, _ := r.run(ctx, nil, "rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", revision)
	if remote, isRemote := strings.CutPrefix(name, "refs/remotes/"); isRemote {
		_, branch, _ := strings.Cut(remote, "/")
		return branch
	}
	if branch, isLocal := strings.CutPrefix(name, "refs/heads/"); isLocal {
		return branch
	}
	return ""
}

// RemoteURLs returns the URL of each remote.
func (r Repository) RemoteURLs(ctx context.Context) []string {
	var urls []string
	for _, line := range r.list(ctx, '\n', "config", "--get-regexp", `^remote\..*\.url$`) {
		_, url, _ := strings.Cut(line, " ")
		urls = append(urls, url)
	}
	return urls
}

// Ignored returns the absolute paths of the files and directories that git ignores.
func (r Repository) Ignored(ctx context.Context) []string {
	paths := r.list(ctx, 0, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	for i, path := range paths {
		paths[i] = filepath.Join(string(r), path)
	}
	return paths
}

// IsSparse reports whether the working tree has only some of the files.
func (r Repository) IsSparse(ctx context.Context) bool {
	return slices.ContainsFunc(r.list(ctx, 0, "ls-files", "-z", "-t"), func(entry string) bool {
		file, isSkipped := strings.CutPrefix(entry, "S ")
		_, err := os.Lstat(filepath.Join(string(r), file))
		return isSkipped && err != nil
	})
}
