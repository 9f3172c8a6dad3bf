package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/internal/tomlfile"
)

// applySettings sets the flags that the command line left out from a TOML file, if there is
// one, and returns its source.
func applySettings(cmd *cobra.Command, path string) (source string, err error) {
	if path == "" {
		return "", nil
	}
	var settings map[string]any
	if err := tomlfile.Read(path, &settings); err != nil {
		return "", usageError{err}
	}
	source, isText := settings["source"].(string)
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		switch flag := cmd.Flags().Lookup(name); {
		case name == "source" && isText:
		case flag == nil || name == "config" || name == "help":
			return "", usagef("%s: there is no setting %q; they are the long flags of %s, and source for a path", path, name, cmd.Name())
		case !flag.Changed:
			if err := setFlag(cmd, name, settings[name]); err != nil {
				return "", usagef("%s: %w", path, err)
			}
		}
	}
	if err := cmd.ValidateFlagGroups(); err != nil {
		return "", usagef("%s: %w", path, err)
	}
	return source, nil
}

// setFlag takes a list as the flag given once for each value.
func setFlag(cmd *cobra.Command, name string, value any) error {
	switch value := value.(type) {
	case []any:
		for _, each := range value {
			if err := setFlag(cmd, name, each); err != nil {
				return err
			}
		}
		return nil
	case string, bool, int64, float64:
		return cmd.Flags().Set(name, fmt.Sprint(value))
	}
	return fmt.Errorf("%s must be a string, a number, true or false, or a list of them", name)
}
