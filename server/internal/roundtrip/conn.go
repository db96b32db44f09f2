package roundtrip

import (
	"bytes"
	"net"
	"sync"
)

// A conn is the server's side of an HTTP/2 connection, into which it slips pings of its own.
// grpc-go ignores their answers.
type conn struct {
	net.Conn

	in       frames
	answered bool // in the last read

	writing sync.Mutex
	out     frames
	pingDue bool

	mu     sync.Mutex
	answer chan struct{} // of the ping under way, if there is one
}

func newConn(c net.Conn) *conn { return &conn{Conn: c, in: frames{rest: clientPrefaceBytes}} }

// An address carries a conn to its calls' handlers, by way of their peer.Peer.
type address struct {
	net.Addr
	conn *conn
}

func (c *conn) LocalAddr() net.Addr { return address{c.Conn.LocalAddr(), c} }

// ping returns a channel that is closed at the next answer. Calls share a ping that is under way.
func (c *conn) ping() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answer == nil {
		c.answer = make(chan struct{})
		go c.sendPing() // a write may block for as long as the connection lasts
	}
	return c.answer
}

func (c *conn) sendPing() {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.pingDue = true
	_ = c.writeDuePing() // grpc-go learns of a broken connection by itself
}

func (c *conn) writeDuePing() error {
	if !c.pingDue || !c.out.between() {
		return nil
	}
	c.pingDue = false
	_, err := c.Conn.Write(pingFrame)
	return err
}

func (c *conn) Write(data []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	n, err := c.Conn.Write(data)
	c.out.pass(data[:n], func([]byte) {})
	if err != nil {
		return n, err
	}
	return n, c.writeDuePing()
}

func (c *conn) Read(data []byte) (int, error) {
	c.beforeRead()
	n, err := c.Conn.Read(data)
	c.afterRead(data[:n])
	return n, err
}

// beforeRead reports an answer, now that grpc-go has acted on the frames that came with it.
func (c *conn) beforeRead() {
	if !c.answered {
		return
	}
	c.answered = false
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answer != nil {
		close(c.answer)
		c.answer = nil
	}
}

func (c *conn) afterRead(data []byte) {
	c.in.pass(data, func(ping []byte) { c.answered = c.answered || bytes.Equal(ping, answerFrame) })
}
