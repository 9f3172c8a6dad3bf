package loader

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/edgefeed/edgefeed/graph"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/sampler"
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
	names := maps.Collect(maps.All(now))
	maps.Copy(names, then)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if was, is := show(then, name), show(now, name); was != is {
			differences = append(differences, fmt.Sprintf("%s was %s and is %s", name, was, is))
		}
	}
	return differences
}

// describe lists everything that decides the batches. A setting that is not in use
// has no entry, so that adding settings leaves existing tokens valid.
func describe(g *graph.Graph, config *Config) map[string]string {
	settings := describeNodes(config)
	settings["graph"], settings["negatives"] = describeGraph(g), config.Negatives.String()
	if config.Known != nil && config.Known.Fingerprint() != g.Fingerprint() {
		settings["known edges"] = describeGraph(config.Known)
	}
	for nodeType, nodes := range config.Candidates {
		settings[fmt.Sprint("candidates of node type ", nodeType)] = fmt.Sprintf("%d nodes, hash %016x", len(nodes), hashArrays(mem.Bytes(nodes)))
	}
	if config.Half != 0 {
		settings["half"] = fmt.Sprint(config.Half)
	}
	if config.Types != nil {
		settings["node types"] = fmt.Sprint(config.Types)
	}
	return settings
}

// describeNodes is the part of describe that batches of seed nodes have too.
func describeNodes(config *Config) map[string]string {
	settings := map[string]string{
		"sampling version": fmt.Sprint(samplingVersion),
		"batch size":       fmt.Sprint(config.BatchSize),
		"seed":             fmt.Sprint(config.Seed),
	}
	describeNeighbors(settings, config)
	describeTables(settings, config)
	return settings
}

func describeNeighbors(settings map[string]string, config *Config) {
	n := &config.Neighbors
	if config.FixedShapes {
		settings["fixed shapes"] = "true"
	}
	if len(n.Fanout) > 0 {
		direction, _ := n.Direction.MarshalText() // it has been checked
		settings["fan-out"] = fmt.Sprint(n.Fanout)
		settings["neighbours"] = fmt.Sprintf("direction %s, weighted %t, replace %t, edge ids %t, temporal %t",
			direction, n.Weighted, n.Replace, n.EdgeIDs, n.Time == sampler.Temporal)
	}
	if len(n.ByRelation) > 0 {
		settings["fan-outs by relation"] = fmt.Sprint(n.ByRelation)
	}
	if len(n.Fanout) > 0 || len(n.Over.Sets) > 1 || len(n.Over.Nodes) > 2 || n.Over.Sets[0].Source != 0 {
		settings["network"] = fmt.Sprintf("nodes %v, batches from set %d", n.Over.Nodes, n.Set)
		for i, set := range n.Over.Sets {
			settings[fmt.Sprint("edge set ", i)] = fmt.Sprintf("node type %d to %d, %s", set.Source, set.Target, describeGraph(set.Graph))
		}
	}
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
