package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// cpuProfile is the path of a CPU profile, at the webhook and at the API server.
const cpuProfile = "/debug/pprof/profile?seconds=5"

// profile saves a profile, if any are wanted, and repeats work for as long as that takes.
// Profiling slows a process, so it is never done while a figure is measured.
func (b *bench) profile(ctx context.Context, name string, client *http.Client, url string, work func() error) error {
	if b.profileDir == "" {
		return nil
	}
	group, profiling := errgroup.WithContext(ctx)
	profiling, done := context.WithCancel(profiling)
	group.Go(func() error {
		defer done()
		return download(profiling, client, url, filepath.Join(b.profileDir, name+".pprof"))
	})
	group.Go(func() (err error) {
		for work != nil && err == nil && profiling.Err() == nil {
			err = work()
		}
		return err
	})
	return group.Wait()
}

func download(ctx context.Context, client *http.Client, url, file string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	body, err := io.ReadAll(response.Body)
	return errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o750), os.WriteFile(file, body, 0o600))
}
