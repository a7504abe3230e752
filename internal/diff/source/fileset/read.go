package fileset

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFile is the size of the largest file that is read into memory. The largest bundles of CRDs have a fifth of that.
const MaxFile = 64 << 20

// TooLargeError is a file above [MaxFile].
type TooLargeError struct{ Path string }

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("%s is larger than the limit of %d MiB", e.Path, MaxFile>>20)
}

// ReadBytes returns a file as it is. The file may be a pipe.
func ReadBytes(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	if info.Size() <= MaxFile {
		content.Grow(int(info.Size()) + bytes.MinRead)
		_, err = content.ReadFrom(io.LimitReader(file, MaxFile+1))
	}
	if max(info.Size(), int64(content.Len())) > MaxFile {
		return nil, &TooLargeError{path}
	}
	return content.Bytes(), err
}

// ReadText returns a text file as UTF-8 without a byte-order mark.
func ReadText(path string) ([]byte, error) {
	content, err := ReadBytes(path)
	if err != nil {
		return nil, err
	}
	return ToUTF8(content)
}

// ToUTF8 returns a text without a byte-order mark, which also says how the text is encoded.
func ToUTF8(content []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return text, err
}

// Sum returns the SHA-256 of a file of any size.
func Sum(path string) (sum [sha256.Size]byte, err error) {
	file, err := os.Open(path)
	if err != nil {
		return sum, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return [sha256.Size]byte(hash.Sum(nil)), err
}
