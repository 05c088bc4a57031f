package zedline

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"
)

// waitOnEveryShard asks each primary in turn, all within the request's one time limit, and settles a
// WaitForReplicas with the lowest count. Otherwise it returns the problem, and the node that had it if any.
func (r *router) waitOnEveryShard(ctx context.Context, b *batch, wait *call) (*pool, error) {
	primaries, err := r.currentMap(ctx)
	if primaries == nil {
		return nil, err
	}
	replicas, start := block(b.frames[wait.start:]).uint64(minFrameBytes), time.Now()
	fewest, reply := int64(math.MaxInt64), []byte(nil)
	var asked []*pool
	for _, node := range primaries {
		if node == nil {
			return nil, &ServerError{ErrClusterDown, "a shard has no primary"}
		}
		if slices.Contains(asked, node) {
			continue
		}
		asked = append(asked, node)
		left := wait.wait
		if left != Forever {
			left -= time.Since(start)
		}
		var question batch
		question.encodeWaitForReplicas(replicas, WaitForReplicasOptions{Block: Some(left)})
		err := node.ask(ctx, &question, r.config.Timeout)
		if errors.Is(err, ErrInvalid) {
			err = &ServerError{ErrClusterDown, "a primary has become a replica"}
		}
		if err != nil {
			return node, err
		}
		count, err := decodeFrame(&question.reader, question.reply, decodeIntegerReply)
		if err != nil {
			return node, err
		}
		if count <= fewest {
			fewest, reply = count, question.reply
		}
	}
	return nil, b.accept(wait, reply)
}
