package arena

// ID is an entry's position in its log, counting from 1. Zero means none.
type ID uint32

// Type says what an entry is. The numbers are the stored format.
type Type uint8

// Transcript rows. They form the tree, and their content is the row of the same name.
const (
	System    Type = 1
	User      Type = 2
	Assistant Type = 3 // Ordinal is its number of calls; Ref, the attempt that streamed it
	Tool      Type = 4 // Ref and Ordinal name its call; Ref is zero for an orphan
	Compact   Type = 5 // Ref is the first row that stays in the context; Ordinal, its KeptInputs
	Fold      Type = 6 // Ref is the first row that it covers
)

// Entries that change how rows are read. They apply in log order, on every branch.
const (
	Select  Type = 16 // Ref is the new leaf
	Pin     Type = 17 // Ref is the row; the Pinned flag is its new state
	Edit    Type = 18 // Ref is the row; the content replaces the row's
	Drop    Type = 19 // Ref is the row
	Rebind  Type = 21 // earlier reasoning is void, as it is bound to another prefix
	Omitted Type = 22 // in a fork, it keeps the place of an entry that was left behind
)

// Value is the host's state. It belongs to the branch whose last row was Ref when it was written.
const Value Type = 23

// Entries of the session's logic. Package ledger, in actors, says what they mean.
const (
	Settings   Type = 20
	Receipt    Type = 32
	Begin      Type = 33
	Queued     Type = 34
	Taken      Type = 35
	Intent     Type = 36
	Asked      Type = 37
	Decided    Type = 38
	Spent      Type = 39
	Stopping   Type = 40
	End        Type = 41
	Forked     Type = 42
	Subtask    Type = 43
	Reserved   Type = 44
	Renewed    Type = 45
	Resumed    Type = 46
	Born       Type = 47
	Configured Type = 48
	Learned    Type = 49
	Tried      Type = 50
	Held       Type = 51
	Charged    Type = 52
	Waits      Type = 53
	Resolved   Type = 54
	Timed      Type = 55
	Fired      Type = 56
	Withdrawn  Type = 57
	Posted     Type = 58
	Delivered  Type = 59
	Assigned   Type = 60
	Spawned    Type = 61
	Relayed    Type = 62
	Returned   Type = 63
	Described  Type = 64
	Erasing    Type = 65
	Owed       Type = 66
	Billed     Type = 67
	Declared   Type = 68
)

// Entries that a release which does not know them may skip, since the session goes on rightly without them.
const (
	LeftOut   Type = firstSkippable
	Uploading Type = 97

	firstSkippable = 96
)

// IsRow reports whether entries of this type are transcript rows.
func (t Type) IsRow() bool { return System <= t && t <= Fold }

// Known reports whether this release knows the type.
func (t Type) Known() bool {
	return t.IsRow() || (Select <= t && t <= Value) || (Receipt <= t && t <= Declared) || (LeftOut <= t && t <= Uploading)
}

// Flags are the facts about an entry that are read without decoding it.
type Flags uint8

// The flags.
const (
	Pinned  Flags = 1 << iota // on a row: pinned when it was made
	Failed                    // on a Tool row: an error result; on an End entry: its turn has rows, and an error
	Signed                    // on an Assistant row: it has opaque parts
	Unbound                   // on an Assistant row: not produced under the prefix that precedes it in this log
	Blobs                     // on a row: it names blobs
	Rebinds                   // on any entry: it changes the prefix of later requests
	Joins                     // on a Queued, Timed or Taken entry: the input joins the running turn
	Quotes                    // on a Tool row: a history tool made it, so it may quote any earlier row
)

// Late marks a Spent entry whose usage came in after its turn had ended. It shares its bit with Failed.
const Late Flags = 2

// Reveals marks a Tool row that reveals held-back tools. It shares its bit with Unbound.
const Reveals Flags = 8

// Kind is all that traversal needs to know about an entry.
type Kind struct {
	Type    Type
	Flags   Flags
	Ordinal uint16
	Ref     ID
}

// Has reports whether any of the flags is set.
func (k Kind) Has(f Flags) bool { return k.Flags&f != 0 }

// mustUnderstand makes a reader that does not know the type refuse the log.
const mustUnderstand = 0x80

func (k Kind) pack() uint64 {
	packed := uint64(k.Type) | uint64(k.Flags)<<8 | uint64(k.Ordinal)<<16 | uint64(k.Ref)<<32
	if k.Type < firstSkippable {
		packed |= mustUnderstand
	}
	return packed
}

func unpack(n uint64) Kind {
	return Kind{Type: Type(n) &^ mustUnderstand, Flags: Flags(n >> 8), Ordinal: uint16(n >> 16), Ref: ID(n >> 32)}
}
