package changeset

import (
	"os"
	"path/filepath"
	"slices"
)

// WriteSections writes both sides of each section under dir, and with several sections under dir/TITLE.
func WriteSections(dir string, sections []Section) error {
	// A section without a title, among others, has only findings.
	if len(sections) > 1 {
		sections = slices.DeleteFunc(slices.Clone(sections), func(s Section) bool { return s.Title == "" && len(s.Files) == 0 })
	}
	for _, section := range sections {
		sectionDir := dir
		if len(sections) > 1 {
			sectionDir = filepath.Join(dir, filepath.Clean("/"+section.Title))
		}
		if err := WriteTrees(sectionDir, section.Files); err != nil {
			return err
		}
	}
	return nil
}

// WriteTrees writes the two sides of files under dir/from and dir/to.
func WriteTrees(dir string, files []File) error {
	for _, side := range []string{"from", "to"} {
		if err := os.MkdirAll(filepath.Join(dir, side), 0o750); err != nil {
			return err
		}
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, file := range files {
		for side, content := range map[string]string{"from": file.Before, "to": file.After} {
			if content == "" {
				continue
			}
			path := filepath.Join(side, file.Path)
			if err := root.MkdirAll(filepath.Dir(path), 0o750); err != nil {
				return err
			}
			if err := root.WriteFile(path, []byte(content), 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}
