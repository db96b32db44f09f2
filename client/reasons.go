package client

// The reasons that a server gives for an [Error]. docs/api.md has their codes
// and metadata.
const (
	// The request is at fault.
	ReasonBadRequest   = "BAD_REQUEST"
	ReasonBadFormula   = "BAD_FORMULA"
	ReasonBadSpec      = "BAD_SPEC"
	ReasonBadOptions   = "BAD_OPTIONS"
	ReasonBadTable     = "BAD_TABLE"
	ReasonBadValue     = "BAD_VALUE"
	ReasonBadPageToken = "BAD_PAGE_TOKEN"
	ReasonBadExport    = "BAD_EXPORT"
	ReasonOverLimit    = "OVER_LIMIT"
	ReasonStreamCut    = "STREAM_CUT"
	ReasonCancelled    = "CANCELLED"

	// The request does not suit the model as it is.
	ReasonModelNotFound    = "MODEL_NOT_FOUND"
	ReasonModelExists      = "MODEL_EXISTS"
	ReasonModelReplaced    = "MODEL_REPLACED"
	ReasonModelChanged     = "MODEL_CHANGED"
	ReasonBatchIDReused    = "BATCH_ID_REUSED"
	ReasonRowsRepeated     = "ROWS_REPEATED"
	ReasonModelFrozen      = "MODEL_FROZEN"
	ReasonNoRows           = "NO_ROWS"
	ReasonPositionOverlaps = "POSITION_OVERLAPS"
	ReasonPositionSkips    = "POSITION_SKIPS"
	ReasonPositionReused   = "POSITION_REUSED"
	ReasonSpecDiffers      = "SPEC_DIFFERS"
	ReasonRowsDiffer       = "ROWS_DIFFER"
	ReasonNotConverged     = "NOT_CONVERGED"

	// The caller may not make the call.
	ReasonBadToken   = "BAD_TOKEN"
	ReasonNotAllowed = "NOT_ALLOWED"

	// The server cannot answer now. Calls that are safe to repeat are retried.
	ReasonBusy             = "BUSY"
	ReasonDraining         = "DRAINING"
	ReasonStoreUnavailable = "STORE_UNAVAILABLE"

	// The server needs its operator.
	ReasonStoreFull    = "STORE_FULL"
	ReasonStoreDamaged = "STORE_DAMAGED"
	ReasonInternal     = "INTERNAL"
)
