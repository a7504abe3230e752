package worker

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/fxamacker/cbor/v2"
)

// process is a worker as its Pool sees it.
type process struct {
	command *exec.Cmd
	encoder *cbor.Encoder
	decoder *cbor.Decoder
	// crash gets the Go runtime's reason for ending the worker, or "", once it has ended.
	crash chan string
}

func start() (*process, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	command := exec.Command(program, argument)     //nolint:noctx // It outlives a job's context, and ends with its standard input.
	command.Env = append(os.Environ(), "GOGC=off") // Serve turns the collector on. The libraries' initialisers do not need it.
	jobs, jobsErr := command.StdinPipe()
	answers, answersErr := command.StdoutPipe()
	log, logErr := command.StderrPipe()
	if err := errors.Join(jobsErr, answersErr, logErr); err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	p := &process{command: command, encoder: cbor.NewEncoder(jobs), decoder: decoding().NewDecoder(answers), crash: make(chan string, 1)}
	go func() { p.crash <- crashIn(log) }()
	return p, nil
}

// crashIn reads a worker's standard error to its end. The rest of it is libraries' warnings.
func crashIn(log io.Reader) (reason string) {
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadString('\n')
		if found, isCrash := strings.CutPrefix(line, crashPrefix); isCrash && reason == "" {
			reason = strings.TrimSpace(found)
		} else if strings.HasPrefix(line, "SIGSEGV:") && reason == "" {
			reason = outOfMemory // Go's collector does not check whether it got the memory that it asked for. Any other bad address is a panic.
		}
		if err != nil {
			return reason
		}
	}
}

func (p *process) kill() {
	_ = p.command.Process.Kill() // It may have ended already.
}

// stop ends the worker, and returns why it could not have finished a job.
func (p *process) stop() error {
	p.kill()
	crash := <-p.crash
	exit := p.command.Wait()
	switch {
	case crash == "stack overflow":
		return errors.New("rendering nests without end")
	case crash == outOfTime:
		return ErrTimeLimit
	case strings.Contains(crash, outOfMemory) || strings.Contains(crash, "cannot allocate memory"):
		return fmt.Errorf("rendering needs more than the limit of %d MiB of memory", MaxMemory>>20)
	case crash != "":
		return fmt.Errorf("rendering crashed: %s", crash)
	}
	return fmt.Errorf("rendering was ended from outside, as for lack of memory (%w)", exit)
}
