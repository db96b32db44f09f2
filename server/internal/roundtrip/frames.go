package roundtrip

// From RFC 9113. A frame's header is its length in three bytes, its type, its flags and its stream.
const (
	clientPrefaceBytes = 24
	headerBytes        = 9
	pingBytes          = headerBytes + 8

	typeHeaders      = 0x1
	typePing         = 0x6
	typeContinuation = 0x9

	flagAck        = 0x1
	flagEndHeaders = 0x4
)

var pingFrame, answerFrame = newPing(0), newPing(flagAck)

func newPing(flags byte) []byte {
	return append([]byte{0, 0, pingBytes - headerBytes, typePing, flags, 0, 0, 0, 0}, "gramian?"...)
}

// frames follows the frames that go one way along a connection, however they are cut.
type frames struct {
	head      []byte // so far: a frame's header, or the whole of a ping
	rest      int    // the bytes to pass over before the next frame
	inHeaders bool   // a block of headers goes on in the next frame
}

// between reports whether another frame may be put in here.
func (f *frames) between() bool { return len(f.head) == 0 && f.rest == 0 && !f.inHeaders }

// pass takes the next bytes, and hands over each ping that they complete.
func (f *frames) pass(data []byte, each func(ping []byte)) {
	for len(data) > 0 {
		if f.rest > 0 {
			skipped := min(f.rest, len(data))
			f.rest -= skipped
			data = data[skipped:]
			continue
		}
		f.head = append(f.head, data[0])
		data = data[1:]
		if len(f.head) < headerBytes {
			continue
		}
		length := int(f.head[0])<<16 | int(f.head[1])<<8 | int(f.head[2])
		kind, flags := f.head[3], f.head[4]
		switch {
		case kind != typePing || headerBytes+length != pingBytes:
			f.rest = length
		case len(f.head) < pingBytes:
			continue
		default:
			each(f.head)
		}
		f.inHeaders = (kind == typeHeaders || kind == typeContinuation) && flags&flagEndHeaders == 0
		f.head = f.head[:0]
	}
}
