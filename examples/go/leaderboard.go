// Leaderboard pipelines some scores into a leaderboard and reads its top three.
//
//	zedline codegen --lang go --out codecs
//	go run . [HOST:PORT]
package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"

	sbe "zedline_sbe"
)

const (
	framingBytes    = 6
	littleEndianSBE = 0xEB50
	// The codecs' range check would refuse infinite scores, which are legal.
	rangeCheck = false
)

type framing struct {
	Length   uint32
	Encoding uint16
}

// message is what every generated struct can do.
type message interface {
	Encode(m *sbe.SbeGoMarshaller, w io.Writer, rangeCheck bool) error
	Decode(m *sbe.SbeGoMarshaller, r io.Reader, version, blockLength uint16, rangeCheck bool) error
	SbeBlockLength() uint16
	SbeTemplateId() uint16
	SbeSchemaId() uint16
	SbeSchemaVersion() uint16
}

type connection struct {
	*bufio.ReadWriter
	marshaller *sbe.SbeGoMarshaller
}

// send queues a request.
func (c connection) send(request message) error {
	var body bytes.Buffer
	header := sbe.MessageHeader{
		BlockLength: request.SbeBlockLength(),
		TemplateId:  request.SbeTemplateId(),
		SchemaId:    request.SbeSchemaId(),
		Version:     request.SbeSchemaVersion(),
	}
	if err := errors.Join(header.Encode(c.marshaller, &body), request.Encode(c.marshaller, &body, rangeCheck)); err != nil {
		return err
	}
	if err := binary.Write(c, binary.BigEndian, framing{uint32(framingBytes + body.Len()), littleEndianSBE}); err != nil {
		return err
	}
	_, err := body.WriteTo(c)
	return err
}

// receive sends what is queued, and reads the next reply.
func (c connection) receive(reply message) error {
	if err := c.Flush(); err != nil {
		return err
	}
	var frame framing
	if err := binary.Read(c, binary.BigEndian, &frame); err != nil {
		return err
	}
	if frame.Encoding != littleEndianSBE {
		return errors.New("not an SBE frame")
	}
	body := io.LimitReader(c, int64(frame.Length-framingBytes))
	var header sbe.MessageHeader
	if err := header.Decode(c.marshaller, body, reply.SbeSchemaVersion()); err != nil {
		return err
	}
	switch refusal := new(sbe.ErrorReply); header.TemplateId {
	case reply.SbeTemplateId():
		return reply.Decode(c.marshaller, body, header.Version, header.BlockLength, rangeCheck)
	case refusal.SbeTemplateId():
		err := refusal.Decode(c.marshaller, body, header.Version, header.BlockLength, rangeCheck)
		return errors.Join(err, fmt.Errorf("error %d: %s", refusal.Code, refusal.Text))
	default:
		return fmt.Errorf("unexpected reply %d", header.TemplateId)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	address := "127.0.0.1:7379"
	if len(os.Args) == 2 {
		address = os.Args[1]
	}
	socket, err := net.Dial("tcp", address)
	check(err)
	defer socket.Close()
	server := connection{bufio.NewReadWriter(bufio.NewReader(socket), bufio.NewWriter(socket)), sbe.NewSbeGoMarshaller()}
	check(server.send(&sbe.Hello{}))
	check(server.receive(&sbe.HelloReply{}))

	// Replies come in order, so the correlation ids can all stay 0.
	key := []byte("example:go")
	scores := map[string]float64{"ada": 310, "brian": 120, "grace": 450.5, "linus": 275}
	for player, score := range scores {
		check(server.send(&sbe.Zadd{Key: key, Entries: []sbe.ZaddEntries{{Score: score, Member: []byte(player)}}}))
	}
	for range scores {
		check(server.receive(&sbe.IntegerReply{}))
	}

	var top sbe.EntriesReply
	check(server.send(&sbe.ZrangeByRank{Key: key, Stop: 2, Order: sbe.Order.Descending, WithScores: sbe.Flag.Yes}))
	check(server.receive(&top))
	for _, entry := range top.Entries {
		fmt.Printf("%s %.1f\n", entry.Member, entry.Score)
	}
}
