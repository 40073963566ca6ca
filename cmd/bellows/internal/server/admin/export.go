package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/bellows-autoscaler/bellows/internal/backup"
	"github.com/bellows-autoscaler/bellows/shared/store"
)

// Export writes the whole store to a file. An earlier export is replaced only by a whole one.
func Export(ctx context.Context, s store.Store, path string) (backup.Summary, error) {
	file, err := os.CreateTemp(filepath.Dir(path), ".bellows-export-*")
	if err != nil {
		return backup.Summary{}, err
	}
	defer os.Remove(file.Name())
	summary, err := backup.Export(ctx, s, file, time.Now())
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return summary, err
	}
	return summary, os.Rename(file.Name(), path)
}

// CheckExportPath refuses a file that holds anything but an export, so that a mistyped name cannot replace the store itself or a policy file.
func CheckExportPath(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, os.ErrNotExist) || err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return nil
	}
	const header = `{"bellows_export":`
	start := make([]byte, len(header))
	if err == nil && info.Mode().IsRegular() {
		if file, err := os.Open(path); err == nil {
			_, _ = file.Read(start) // What cannot be read does not match.
			file.Close()
		}
	}
	if err == nil && string(start) != header {
		return fmt.Errorf("%s exists and is not an earlier export; name another file", path)
	}
	return err
}
