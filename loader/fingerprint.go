package loader

import "maps"

// Fingerprint lists everything that decides a loader's batches: hashes of its data,
// its settings and the sampling version, by name. Loaders with equal fingerprints
// make the same batches.
type Fingerprint map[string]string

// Fingerprint returns the loader's own. The first call hashes the graph and the
// tables.
func (l *Loader) Fingerprint() Fingerprint { return maps.Clone(l.settings()) }

// Differences has a phrase for each entry that is not the same in now, such as
// `seed was "1" and is "2"`.
func (f Fingerprint) Differences(now Fingerprint) []string {
	return compareSettings(f, now)
}

// Rank returns the loader's Config.Rank and the number of ranks.
func (l *Loader) Rank() (rank, world int) { return int(l.rank), int(l.world) }
