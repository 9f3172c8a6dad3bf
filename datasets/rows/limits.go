package rows

import "fmt"

// The limits that docs/datasets.md states. All are well above real use.
const (
	// maxRecordSize stops an unclosed quote from swallowing a whole file.
	maxRecordSize = 16 << 20
	// maxColumns is also the Parquet library's limit.
	maxColumns    = 1<<16 - 1
	maxJSONValues = 1 << 20
	// maxNesting is for the schemas of Parquet and Arrow.
	maxNesting = 64
	// maxMetadataSize is for their footers and the headers of Arrow's messages.
	maxMetadataSize = 256 << 20
	// maxColumnSize is for the values of one field in one chunk.
	maxColumnSize = 256 << 20
)

// limitError is a refusal of a file that may well be sound.
type limitError string

func (e limitError) Error() string { return string(e) }

var (
	errRecordSize = fmt.Errorf("the row is longer than the limit of %d MiB; is a quote left open?", maxRecordSize>>20)
	errColumns    = limitError(fmt.Sprintf("there are more than the limit of %d columns", maxColumns))
	errNesting    = limitError(fmt.Sprintf("the columns are nested deeper than the limit of %d", maxNesting))
	errColumnSize = fmt.Errorf("the values of this row and those just before it exceed the limit of %d MiB", maxColumnSize>>20)
)
