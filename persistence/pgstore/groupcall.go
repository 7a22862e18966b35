package pgstore

import (
	"context"
	"encoding/binary"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

const appendGroup = `CALL quire.append_group($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)`

// callAppendGroup returns the positions, from 1, of the members that the server stored.
func callAppendGroup(ctx context.Context, conn *pgx.Conn, members []*appending) (stored []int32, err error) {
	prepared, err := conn.Prepare(ctx, appendGroup, appendGroup) // a round trip only the first time
	if err != nil {
		return nil, err
	}
	arguments := spareArguments.Get().(*groupArguments)
	defer spareArguments.Put(arguments)
	allBinary := []int16{pgtype.BinaryFormatCode}
	result := conn.PgConn().ExecStatement(ctx, prepared, arguments.encode(members), allBinary, allBinary).Read()
	if result.Err != nil {
		return nil, result.Err
	}
	err = conn.TypeMap().Scan(pgtype.Int4ArrayOID, pgtype.BinaryFormatCode, result.Rows[0][0], &stored)
	return stored, err
}

// groupArguments are those of quire.append_group. The driver's own encoder
// would allocate for each element, and grow a new buffer for each call.
type groupArguments struct {
	ids, owners, epochs, afters, counts, unfinished, checksums, summaries, firsts, lasts, terms, keys array

	frames array // last, so that the driver's buffer need not grow again once it holds them
}

var spareArguments = sync.Pool{New: func() any { return new(groupArguments) }}

// encode returns values that last until its next call.
func (g *groupArguments) encode(members []*appending) [][]byte {
	for _, m := range members {
		g.ids.addText(m.claim.Session)
		g.owners.addText(m.claim.Owner)
		g.epochs.addInt64(int64(m.claim.Epoch))
		g.afters.addInt64(int64(m.batch.After))
		g.counts.addInt64(int64(m.batch.Count))
		g.unfinished.addBool(m.batch.Unfinished)
		g.checksums.addInt64(m.checksum)
		g.frames.addBytes(m.batch.Frames)
		g.summaries.addBytes(m.filing.summary)
		g.firsts.addInt32(g.terms.length + 1)
		for i, term := range m.filing.terms {
			g.terms.addInt32(term)
			g.keys.addInt64(m.filing.keys[i])
		}
		g.lasts.addInt32(g.terms.length)
	}
	return [][]byte{
		g.ids.finish(pgtype.TextOID), g.owners.finish(pgtype.TextOID), g.epochs.finish(pgtype.Int8OID),
		g.afters.finish(pgtype.Int8OID), g.counts.finish(pgtype.Int8OID), g.unfinished.finish(pgtype.BoolOID),
		g.checksums.finish(pgtype.Int8OID), g.summaries.finish(pgtype.ByteaOID),
		g.firsts.finish(pgtype.Int4OID), g.lasts.finish(pgtype.Int4OID), g.terms.finish(pgtype.Int4OID), g.keys.finish(pgtype.Int8OID),
		g.frames.finish(pgtype.ByteaOID),
	}
}

// array builds an array in PostgreSQL's binary format: a header, and then each element behind its size.
type array struct {
	data   []byte
	length int32
}

const arrayHeaderSize = 20

// next starts an element. The size of a null is -1.
func (a *array) next(size int) {
	if a.length == 0 {
		a.data = append(a.data[:0], make([]byte, arrayHeaderSize)...)
	}
	a.length++
	a.data = binary.BigEndian.AppendUint32(a.data, uint32(size))
}

func (a *array) addText(value string) {
	a.next(len(value))
	a.data = append(a.data, value...)
}

// addBytes takes nil as null.
func (a *array) addBytes(value []byte) {
	if value == nil {
		a.next(-1)
		return
	}
	a.next(len(value))
	a.data = append(a.data, value...)
}

func (a *array) addBool(value bool) {
	if value {
		a.addBytes([]byte{1})
	} else {
		a.addBytes([]byte{0})
	}
}

func (a *array) addInt32(value int32) {
	a.next(4)
	a.data = binary.BigEndian.AppendUint32(a.data, uint32(value))
}

func (a *array) addInt64(value int64) {
	a.next(8)
	a.data = binary.BigEndian.AppendUint64(a.data, uint64(value))
}

// finish returns the array, which is not empty. The next element starts another in the same memory.
func (a *array) finish(elementType uint32) []byte {
	const dimensions, mayHaveNulls, firstIndex = 1, 1, 1
	for i, field := range [...]uint32{dimensions, mayHaveNulls, elementType, uint32(a.length), firstIndex} {
		binary.BigEndian.PutUint32(a.data[4*i:], field)
	}
	a.length = 0
	return a.data
}
