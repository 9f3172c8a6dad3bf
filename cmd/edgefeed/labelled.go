package main

import (
	"fmt"
	"strconv"

	"github.com/edgefeed/edgefeed/datasets"
	"github.com/edgefeed/edgefeed/datasets/rows"
)

// readLabelled reads a file whose first columns have labels that the data set knows, and returns
// their numbers. That knowledge also tells a header: a first row without any such label.
func readLabelled(path string, given rows.Options, labels ...datasets.Labels) (columns [][]int32, err error) {
	reader, err := rows.Open(path, rows.Options{Header: rows.HeaderAbsent, Encoding: given.Encoding, Stdin: given.Stdin, Note: given.Note})
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	fields, row := make([]rows.Field, len(labels)), make([]int32, len(labels))
	for i := range fields {
		if fields[i], err = reader.Field(strconv.Itoa(i), rows.Text); err != nil {
			return nil, err
		}
		columns = append(columns, []int32{})
	}
	first := true
	for chunk, err := range reader.Chunks(fields...) {
		if err != nil {
			return nil, err
		}
		for at := range chunk.Rows {
			var unknown []string
			for i, found := 0, false; i < len(row); i++ {
				label := string(chunk.Columns[i].Text(at))
				if row[i], found = labels[i].Find(label); !found {
					unknown = append(unknown, label)
				}
			}
			switch {
			case first && len(unknown) == len(row):
				given.Note(fmt.Sprintf("%s: taking %q for a header", chunk.Where(at), unknown))
			case len(unknown) > 0:
				return nil, fmt.Errorf("%s: the data set has no id %q", chunk.Where(at), unknown[0])
			default:
				for i, number := range row {
					columns[i] = append(columns[i], number)
				}
			}
			first = false
		}
	}
	return columns, nil
}
