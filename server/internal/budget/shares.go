package budget

// Shares are the uses of a server's memory, in bytes. docs/operations.md lists them.
type Shares struct {
	// Work is for the sums, solves and answers being computed.
	Work int64
	// Fits, Refits, Rollups and Definitions are for the caches. Refits is for those of models that keep their rows.
	Fits, Refits, Rollups, Definitions int64
	// Requests is for the messages being received. One at a time may overdraw
	// it, and take up to DecodedRequest.
	Requests, DecodedRequest int64
	// Replies is for those that their clients have not read yet.
	Replies int64
	// Windows is for flow control, over all streams and calls.
	Windows int64
}

// Split divides the limit memory_bytes.
func Split(total int64) Shares {
	return Shares{
		Work:           total / 8 * 3,
		Fits:           total / 64 * 7,
		Refits:         total / 32,
		Rollups:        total / 32,
		Definitions:    total / 64,
		Requests:       total / 8,
		DecodedRequest: total / 4,
		Replies:        total / 8,
		Windows:        total / 6,
	}
}
