package flux

import (
	"encoding/binary"
	"iter"
	"slices"
	"sort"
)

// blockSize is how many strings a search may have to rebuild.
const blockSize = 16

// sortedStrings keeps the ids of an inventory. As plain strings, they would be most of the webhook's memory in a large cluster.
// Neighbours share their start (the namespace) and their end (the group and kind), so each string is stored as the
// lengths of what it shares with the one before, and the rest. The first of each block shares nothing.
type sortedStrings struct {
	records []byte
	// blocks has the offset of each block in records.
	blocks []uint32
	count  int
}

func packSorted(sorted []string) sortedStrings {
	s := sortedStrings{count: len(sorted)}
	for block := range slices.Chunk(sorted, blockSize) {
		s.blocks = append(s.blocks, uint32(len(s.records)))
		var previous string
		for _, text := range block {
			start, end := shared(previous, text)
			rest := text[start : len(text)-end]
			s.records = append(binary.AppendUvarint(append(s.records, byte(start), byte(end)), uint64(len(rest))), rest...)
			previous = text
		}
	}
	s.records = slices.Clone(s.records) // Appending has left room to spare.
	return s
}

// shared counts the bytes that two strings have in common at the start and at the end, up to 255 each.
func shared(a, b string) (start, end int) {
	shorter := min(len(a), len(b))
	for start < min(shorter, 255) && a[start] == b[start] {
		start++
	}
	for end < min(shorter-start, 255) && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return start, end
}

// readRecord returns the first record of some, and those after it.
func readRecord(records []byte) (start, end int, rest, after []byte) {
	length, size := binary.Uvarint(records[2:])
	body := records[2+size:]
	return int(records[0]), int(records[1]), body[:length], body[length:]
}

// all yields the strings from an offset on, in a buffer that it uses again.
func (s sortedStrings) all(offset uint32) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		text := make([]byte, 0, 128)
		for records := s.records[offset:]; len(records) > 0; {
			start, end, rest, after := readRecord(records)
			text, records = slices.Replace(text, start, len(text)-end, rest...), after
			if !yield(text) {
				return
			}
		}
	}
}

// from returns the first string that does not sort before wanted, or "".
func (s sortedStrings) from(wanted string) string {
	if s.count == 0 {
		return ""
	}
	next := sort.Search(len(s.blocks), func(i int) bool {
		_, _, first, _ := readRecord(s.records[s.blocks[i]:])
		return string(first) > wanted
	})
	for text := range s.all(s.blocks[max(next-1, 0)]) {
		if string(text) >= wanted {
			return string(text)
		}
	}
	return ""
}
