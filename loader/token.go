package loader

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/mem"
)

const (
	// tokenFormat is the layout of a token. Format 1 is the JSON of tokenContent.
	tokenFormat = 1
	// samplingVersion changes whenever the same data, configuration, seed and step
	// would give another batch.
	samplingVersion = 1
)

// Token is a position together with a description of the batches that it counts.
// It is a line of JSON to store with a checkpoint. It holds no rank, world size,
// worker count or device, so a job may resume with others.
type Token string

type tokenContent struct {
	Format   int               `json:"edgefeed_token"`
	Position *int64            `json:"position"`
	Settings map[string]string `json:"settings"`
}

// Token returns the token of a position, usually the Next of the last batch that
// was trained on. The first call hashes the graph and the tables.
func (l *Loader) Token(position int64) Token { return l.Fingerprint().Token(position) }

// Token is Loader.Token without the loader.
func (f Fingerprint) Token(position int64) Token {
	text, _ := json.Marshal(tokenContent{tokenFormat, &position, f}) // strings and integers cannot fail
	return Token(text)
}

// Resume returns the position in a token, to use as a Span's From. It refuses a
// token made with other data, settings or sampling version, and names what differs.
func (l *Loader) Resume(token Token) (position int64, err error) {
	return l.Fingerprint().Resume(token)
}

// Resume is Loader.Resume without the loader.
func (f Fingerprint) Resume(token Token) (position int64, err error) {
	var content tokenContent
	err = json.Unmarshal([]byte(token), &content)
	switch {
	case content.Format > tokenFormat:
		return 0, fmt.Errorf("the resume token has format %d, and this version of edgefeed reads up to %d", content.Format, tokenFormat)
	case err != nil:
		return 0, fmt.Errorf("this is not a resume token: %w", err)
	case content.Format < 1 || content.Position == nil || *content.Position < 0:
		return 0, fmt.Errorf("this is not a resume token: %.60q", token)
	}
	if differences := compareSettings(content.Settings, f); len(differences) > 0 {
		return 0, fmt.Errorf("the resume token is for other batches: %s", strings.Join(differences, "; "))
	}
	return *content.Position, nil
}

func compareSettings(then, now map[string]string) (differences []string) {
	show := func(settings map[string]string, name string) string {
		if value, ok := settings[name]; ok {
			return fmt.Sprintf("%q", value)
		}
		return "not set"
	}
	names := maps.Clone(now)
	maps.Copy(names, then)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if was, is := show(then, name), show(now, name); was != is {
			differences = append(differences, fmt.Sprintf("%s was %s and is %s", name, was, is))
		}
	}
	return differences
}

func describeLazily(g *graph.Graph, config Config) func() map[string]string {
	config.Tables, config.Bins = slices.Clone(config.Tables), slices.Clone(config.Bins)
	return sync.OnceValue(func() map[string]string { return describe(g, &config) })
}

// describe lists everything that decides the batches. A setting that is not in use
// has no entry, so that adding settings leaves existing tokens valid.
func describe(g *graph.Graph, config *Config) map[string]string {
	settings := map[string]string{
		"sampling version": fmt.Sprint(samplingVersion),
		"graph":            describeGraph(g),
		"batch size":       fmt.Sprint(config.BatchSize),
		"negatives":        config.Negatives.String(),
		"seed":             fmt.Sprint(config.Seed),
	}
	if config.Known != nil && config.Known.Fingerprint() != g.Fingerprint() {
		settings["known edges"] = describeGraph(config.Known)
	}
	for nodeType, nodes := range config.Candidates {
		settings[fmt.Sprint("candidates of node type ", nodeType)] = fmt.Sprintf("%d nodes, hash %016x", len(nodes), hashArrays(mem.Bytes(nodes)))
	}
	if config.Half != 0 {
		settings["half"] = fmt.Sprint(config.Half)
	}
	describeTables(settings, config)
	return settings
}

func describeGraph(g *graph.Graph) string {
	return fmt.Sprintf("%v, %d edges, hash %s", g.Kind(), g.Edges(), g.Fingerprint())
}

func hashArrays(arrays ...[]byte) (hash uint64) {
	for _, data := range arrays {
		hash = xxh3.HashSeed(data, hash)
	}
	return hash
}
