package prompt

import (
	"bytes"
	"compress/flate"
	"sync"
)

// worthDeflating is the size from which compression saves more than it costs.
const worthDeflating = 4 << 10

// compressors are kept because each takes about a megabyte.
var compressors = sync.Pool{New: func() any {
	compressor, _ := flate.NewWriter(nil, flate.DefaultCompression) // the level is valid
	return compressor
}}

// Deflater returns a function that compresses content at its first call, or nil if the content is short.
func Deflater(content []byte) func() []byte {
	if len(content) < worthDeflating {
		return nil
	}
	return sync.OnceValue(func() []byte {
		compressor := compressors.Get().(*flate.Writer)
		defer compressors.Put(compressor)
		var deflated bytes.Buffer
		compressor.Reset(&deflated)
		_, _ = compressor.Write(content) // a buffer takes it all
		_ = compressor.Close()
		return deflated.Bytes()
	})
}
