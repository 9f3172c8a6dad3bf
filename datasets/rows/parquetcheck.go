package rows

// The Parquet library allocates whatever a footer or a page header claims, so
// both are checked here before it sees them.

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/edgefeed/edgefeed/internal/infile"
)

// skipThrift reads past a value, which shows that all that it claims is there.
func skipThrift(r thrift.Reader, t thrift.Type, depth int) (err error) {
	if depth > maxNesting {
		return errNesting
	}
	switch t {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		_, err = r.ReadInt8()
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = r.ReadInt64()
	case thrift.DOUBLE:
		_, err = r.ReadFloat64()
	case thrift.BINARY:
		_, err = r.ReadBytes()
	case thrift.LIST:
		var list thrift.List
		for list, err = r.ReadList(); list.Size > 0 && err == nil; list.Size-- {
			err = skipThrift(r, list.Type, depth+1)
		}
	case thrift.STRUCT:
		for err == nil {
			var field thrift.Field
			if field, err = r.ReadField(); field.Type == thrift.STOP {
				break
			}
			// A Boolean field's value is its type.
			if field.Type != thrift.TRUE && field.Type != thrift.FALSE {
				err = skipThrift(r, field.Type, depth+1)
			}
		}
	default:
		err = fmt.Errorf("its metadata has a value of the unknown type %d", t)
	}
	return err
}

// decodeThrift decodes the struct at the start of data, and returns its size.
func decodeThrift(data []byte, into any) (int, error) {
	var protocol thrift.CompactProtocol
	r := protocol.NewReaderFromBytes(data)
	if err := skipThrift(r, thrift.STRUCT, 0); err != nil {
		return 0, cutIfEnded(err)
	}
	return r.BytesRead(), thrift.NewDecoder(protocol.NewReaderFromBytes(data)).Decode(into)
}

func checkParquetFooter(footer []byte) error {
	var metadata struct {
		Schema []struct {
			Children int32 `thrift:"5,optional"`
		} `thrift:"2,required"`
	}
	if _, err := decodeThrift(footer, &metadata); err != nil {
		return err
	}
	var unseen []int32 // children of each enclosing group
	leaves := 0
	for _, element := range metadata.Schema {
		for len(unseen) > 0 && unseen[len(unseen)-1] == 0 {
			unseen = unseen[:len(unseen)-1]
		}
		if len(unseen) > 0 {
			unseen[len(unseen)-1]--
		}
		if element.Children > 0 {
			unseen = append(unseen, element.Children)
		} else {
			leaves++
		}
		if len(unseen) > maxNesting {
			return errNesting
		}
	}
	if leaves > maxColumns {
		return errColumns
	}
	return nil
}

// unclaimedBytes returns how much of the file is not pages, indexes or the footer.
func (p *parquetTable) unclaimedBytes(footerSize int) int64 {
	unclaimed := p.content.Size() - int64(footerSize)
	for _, group := range p.file.Metadata().RowGroups {
		for i := range group.Columns {
			chunk := &group.Columns[i]
			unclaimed -= chunk.MetaData.TotalCompressedSize + int64(chunk.MetaData.BloomFilterLength) + int64(chunk.ColumnIndexLength) + int64(chunk.OffsetIndexLength)
		}
	}
	return unclaimed
}

// checkPages reads the page headers of a column.
func (p *parquetTable) checkPages(leaf parquetLeaf) error {
	groups := p.file.Metadata().RowGroups
	for _, group := range groups {
		chunk := &group.Columns[leaf.Index()]
		switch {
		case chunk.FilePath != "":
			return limitError("its pages are in other files; name the folder of those instead")
		case chunk.MetaData.Codec == format.Lz4 || chunk.MetaData.Codec == format.LZO:
			return limitError("it is compressed with Hadoop's LZ4 or with LZO; save it again with another codec")
		case chunk.MetaData.Codec != groups[0].Columns[leaf.Index()].MetaData.Codec:
			// The library would decode them all as it does the first.
			return limitError("its row groups are compressed in different ways; save it again with one codec")
		}
		values, err := p.countValues(&chunk.MetaData)
		if err != nil {
			return err
		}
		// Otherwise the columns could slip against one another.
		if values != chunk.MetaData.NumValues || leaf.itemLevel == 0 && values != group.NumRows {
			return fmt.Errorf("a row group of %d rows has %d values in column %s", group.NumRows, values, quote(leaf.Name()))
		}
	}
	return nil
}

func (p *parquetTable) countValues(chunk *format.ColumnMetaData) (values int64, err error) {
	at := cmp.Or(chunk.DictionaryPageOffset, chunk.DataPageOffset)
	if at < 0 || chunk.TotalCompressedSize > p.content.Size()-at {
		return 0, errClaim
	}
	most := infile.MostUnpacked(p.content.Size())
	for end := at + chunk.TotalCompressedSize; at < end; {
		header, size, err := p.readPageHeader(at, end)
		if err != nil {
			return 0, err
		}
		count := int64(max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues))
		switch at += int64(size) + int64(header.CompressedPageSize); {
		case header.CompressedPageSize < 0 || at > end:
			return 0, errClaim
		case max(int64(header.UncompressedPageSize), 8*count, 8*int64(header.DictionaryPageHeader.V.NumValues)) > most:
			return 0, infile.ErrExpansion
		}
		values += count
	}
	return values, nil
}

// readPageHeader reads ever more until it has the header, whose size is not stated.
func (p *parquetTable) readPageHeader(at, end int64) (header format.PageHeader, size int, err error) {
	for guess := int64(256); ; guess *= 16 {
		data := make([]byte, min(guess, end-at))
		if _, err = p.content.ReadAt(data, at); err == nil {
			size, err = decodeThrift(data, &header)
		}
		if !errors.Is(err, infile.ErrCut) || guess >= min(end-at, maxRecordSize) {
			return header, size, err
		}
	}
}
