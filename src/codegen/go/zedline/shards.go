package zedline

import (
	"context"
	"errors"
	"slices"
)

// Shards returns a new client for each shard of a cluster, or one for a server that stands alone. Their requests
// about all keys, such as [Client.Scan], concern only that shard. Close them after use.
func (c *Client) Shards(ctx context.Context) ([]*Client, error) {
	var retries retrier
	for {
		shards, err := c.dialShards(ctx)
		if !isTransient(err) && !errors.Is(err, ErrConnection) && !errors.Is(err, ErrTimeout) {
			return shards, err
		}
		if err := retries.pause(ctx, c.router.config.FailoverTimeout, err); err != nil {
			return nil, err
		}
	}
}

func (c *Client) dialShards(ctx context.Context) (shards []*Client, err error) {
	primaries, err := c.primaries(ctx)
	if err != nil {
		return nil, err
	}
	config := c.router.config
	config.isForOneShard = true
	for _, to := range primaries {
		shard, err := Dial(ctx, to.scheme+to.address, config)
		if err != nil {
			closeAll(shards)
			return nil, err
		}
		shards = append(shards, shard)
	}
	return shards, nil
}

func (c *Client) primaries(ctx context.Context) (primaries []endpoint, err error) {
	holders, err := c.SlotMap(ctx)
	switch {
	case errors.Is(err, ErrInvalid):
		return []endpoint{c.router.first.endpoint}, nil
	case err != nil:
		return nil, err
	case c.router.staysLocal:
		return nil, &ServerError{ErrInvalid, "another node of the cluster is needed, but " + unencrypted}
	}
	slots := 0
	for _, holder := range holders {
		if !holder.IsPrimary {
			continue
		}
		slots += int(holder.LastSlot) + 1 - int(holder.FirstSlot)
		if to := c.router.nodeAt(holder.Address).endpoint; !slices.Contains(primaries, to) {
			primaries = append(primaries, to)
		}
	}
	if slots != slotCount {
		return nil, &ServerError{ErrClusterDown, "a shard has no primary"}
	}
	return primaries, nil
}

func closeAll(clients []*Client) {
	for _, each := range clients {
		each.router.close()
	}
}

// mustAllShardsAnswer reports whether a node has refused a lone request whose results from all shards can be merged.
// Only then does the client connect to each, so that such requests cost nothing extra anywhere else.
func mustAllShardsAnswer(b *batch, err error) bool {
	return errors.Is(err, ErrCrossSlot) && slices.Contains([]uint16{idDbsize, idMatchKeys}, b.last().id)
}

// askEveryShard adds up counts, and concatenates keys.
func askEveryShard[T any](ctx context.Context, c *Client, b *batch, decode func(*reader) T) (T, error) {
	var merged, none T
	shards, err := c.Shards(ctx)
	if err != nil {
		return none, err
	}
	defer closeAll(shards)
	for _, shard := range shards {
		var part T
		b.unsettle()
		if err = shard.router.deliver(ctx, b); err == nil {
			part, err = decodeFrame(&b.reader, b.reply, decode)
		}
		if err != nil {
			return none, err
		}
		switch total := any(&merged).(type) {
		case *int64:
			*total += any(part).(int64)
		case *[]string:
			*total = append(*total, any(part).([]string)...)
		}
	}
	return merged, nil
}
