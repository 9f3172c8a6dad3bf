package feed

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/zeebo/xxh3"

	"github.com/edgefeed/edgefeed/loader"
)

// format is the version of the protocol. Readers refuse later ones.
//
//	1: Arrow IPC files with a record for each batch, and the mark in a file's name.
const format = 1

// Manifest describes a feed. All ranks share it, and it never changes.
type Manifest struct {
	Format int `json:"edgefeed_feed"`
	// ID is a hash of all the rest. Each of the feed's Arrow files holds it too.
	ID          string             `json:"id"`
	Fingerprint loader.Fingerprint `json:"fingerprint"`
	// World is the number of ranks.
	World         int   `json:"world"`
	StepsPerEpoch int64 `json:"steps_per_epoch"`
	// From is where a reader without a checkpoint starts, and To where every reader ends.
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Schema is that of loader.Batch.Record.
	Schema []Column `json:"schema"`
	Layout
	Labels []LabelInfo `json:"labels"`
}

// Column is one column of a batch's record.
type Column struct {
	Name string `json:"name"`
	// Type is the name that Arrow and NumPy give the values' type, such as "int32".
	Type string `json:"type"`
	// List is false for a column that has a single value in each batch.
	List bool `json:"list"`
}

var numberTypes = []arrow.DataType{
	arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64,
	arrow.PrimitiveTypes.Uint8, arrow.PrimitiveTypes.Uint16, arrow.PrimitiveTypes.Uint32, arrow.PrimitiveTypes.Uint64,
	arrow.FixedWidthTypes.Float16, arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64,
}

func columnsOf(schema *arrow.Schema) (columns []Column) {
	for _, field := range schema.Fields() {
		c := Column{Name: field.Name, Type: field.Type.Name()}
		if list, ok := field.Type.(*arrow.ListType); ok {
			c.Type, c.List = list.Elem().Name(), true
		}
		columns = append(columns, c)
	}
	return columns
}

// arrowSchema is the inverse of columnsOf.
func (m *Manifest) arrowSchema() (*arrow.Schema, error) {
	var fields []arrow.Field
	for _, c := range m.Schema {
		at := slices.IndexFunc(numberTypes, func(t arrow.DataType) bool { return t.Name() == c.Type })
		if at < 0 {
			return nil, fmt.Errorf("the column %q has the type %q, which a feed cannot hold", c.Name, c.Type)
		}
		field := arrow.Field{Name: c.Name, Type: numberTypes[at]}
		if c.List {
			field.Type = arrow.ListOfNonNullable(field.Type)
		}
		fields = append(fields, field)
	}
	return arrow.NewSchema(fields, nil), nil
}

// settings lists what two daemons of one feed must agree on.
func (m *Manifest) settings() loader.Fingerprint {
	settings := loader.Fingerprint{
		"world size": fmt.Sprint(m.World), "first step": fmt.Sprint(m.From), "end step": fmt.Sprint(m.To),
	}
	maps.Copy(settings, m.Fingerprint)
	for _, c := range m.Schema {
		settings["column "+c.Name] = c.Type
	}
	for _, l := range m.Labels {
		settings["labels of "+l.Name] = fmt.Sprintf("%d, hash %s", l.Count, l.Hash)
	}
	return settings
}

func (m *Manifest) hash() string {
	text, _ := json.Marshal(m.settings()) // strings cannot fail, and the keys come out sorted
	return fmt.Sprintf("%x", xxh3.Hash128(text).Bytes())
}

// reaches reports whether ranks that start at one position come to another. They move in
// rounds of World steps, and start a new round with each epoch.
func (m *Manifest) reaches(from, position int64) bool {
	roundsFrom := max(from, position-position%m.StepsPerEpoch)
	return position >= from && (position-roundsFrom)%int64(m.World) == 0
}

// plainName keeps a name from a manifest inside the feed's folder.
var plainName = regexp.MustCompile(`^\w{1,100}$`)

func parseManifest(text []byte) (*Manifest, error) {
	var m Manifest
	err := json.Unmarshal(text, &m)
	switch {
	case m.Format > format:
		return nil, fmt.Errorf("the feed has format %d, and this version of edgefeed reads up to %d", m.Format, format)
	case err != nil:
		return nil, fmt.Errorf("this is not a feed's manifest: %w", err)
	case m.Format < 1 || m.World < 1 || m.StepsPerEpoch < 1 || m.From < 0 || len(m.Schema) == 0:
		return nil, fmt.Errorf("this is not a feed's manifest: %.60q", strings.Join(strings.Fields(string(text)), " "))
	}
	return &m, m.check()
}

func (m *Manifest) check() error {
	for _, l := range m.Labels {
		if !plainName.MatchString(l.Name) || l.Count < 0 {
			return fmt.Errorf("there cannot be %d labels named %q: a name has only letters, digits and _", l.Count, l.Name)
		}
	}
	_, err := m.arrowSchema()
	return err
}

func readManifest(feed folder) (*Manifest, error) {
	text, err := feed.readJSON(manifestName)
	if err != nil {
		return nil, err
	}
	m, err := parseManifest(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", feed.join(manifestName), err)
	}
	return m, nil
}
