// Package zedline is a client for a Zedline server or cluster, over TCP, TLS, a Unix socket or shared memory.
//
//	client, err := zedline.Dial(ctx, "sbe://127.0.0.1:7379", zedline.Config{})
//	...
//	defer client.Close()
//	added, err := client.Zadd(ctx, "board", []zedline.Entry{{Member: "ada", Score: zedline.Float(310)}})
//
// [Client] has a method for each request. Those with options take at most one struct of them, in which
// every field that is left out has its documented default. Keys, members and values are strings of any bytes.
package zedline

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"strings"
)

// Client talks to a server or a cluster. It is safe for concurrent use: each call in progress has a
// connection to itself, from a pool.
//
// A broken connection is replaced on the next call, and a cluster's redirects and failovers are followed.
// A read whose connection breaks is sent again. A write never is, and fails with [ErrOutcomeUnknown].
type Client struct{ router router }

// Dial connects to sbe://HOST:PORT, sbes://HOST:PORT, unix:PATH or ring:PATH. The context limits only that.
// If the server turns out to be a node of a cluster, the client finds the others.
func Dial(ctx context.Context, url string, config Config) (*Client, error) {
	c, err := newClient([]string{url}, config)
	if err != nil {
		return nil, err
	}
	first, err := c.router.first.acquire(ctx, false, false)
	if err != nil {
		return nil, err
	}
	first.pool.release(first, false, true)
	return c, nil
}

// DialCluster connects to a cluster through any of these nodes. If one is sbes://, none may be sbe://.
func DialCluster(ctx context.Context, urls []string, config Config) (*Client, error) {
	config.Timeout = cmp.Or(config.Timeout, clusterTimeout)
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, clusterConnectTimeout)
	c, err := newClient(urls, config)
	if err != nil {
		return nil, err
	}
	if c.router.staysLocal {
		return nil, fmt.Errorf("%w: a cluster's nodes are reached over TCP, and %s", ErrArgument, unencrypted)
	}
	c.router.isCluster.Store(true)
	if err := c.router.refresh(ctx); err != nil {
		c.router.close()
		return nil, err
	}
	return c, nil
}

func newClient(urls []string, config Config) (*Client, error) {
	if len(urls) == 0 {
		return nil, fmt.Errorf("%w: no URL is given", ErrArgument)
	}
	if config.TLS == nil && slices.ContainsFunc(urls, func(url string) bool { return strings.HasPrefix(url, schemeTLS) }) {
		// One encrypted URL stands for all nodes, as a setting would.
		config.TLS = new(tls.Config)
	}
	c := &Client{router{hasOneURL: len(urls) == 1, refreshing: make(chan struct{}, 1)}}
	c.router.isStale.Store(true)
	c.router.staysLocal = config.Password != "" && config.TLS == nil
	for _, url := range urls {
		to, err := parseURL(url)
		if err != nil {
			return nil, err
		}
		if c.router.config, err = config.complete(to); err != nil {
			return nil, err
		}
		c.router.staysLocal = c.router.staysLocal && to.scheme != schemeTCP
		c.router.first = cmp.Or(c.router.first, c.router.node(to))
	}
	return c, nil
}

// Format prints the first URL, where the default would print the password too.
func (c *Client) Format(out fmt.State, _ rune) {
	fmt.Fprintf(out, "zedline.Client(%s%s)", c.router.first.endpoint.scheme, c.router.first.endpoint.address)
}

// Close closes every connection. Calls that are in progress fail, and so do later ones, with [ErrClosed].
func (c *Client) Close() error {
	c.router.close()
	return nil
}

// runOptional delivers a batch of one call, and returns its result and whether that is not null.
func runOptional[T any](ctx context.Context, c *Client, b *batch, decode func(*reader) T) (value T, ok bool, err error) {
	if err = c.router.deliver(ctx, b); err == nil && templateOf(b.reply) != idNullReply {
		value, err = decodeFrame(&b.reader, b.reply, decode)
		if ok = err == nil; !ok && !b.last().isRepeatable {
			err = outcomeUnknown(err)
		}
	} else if err != nil && mustAllShardsAnswer(b, err) {
		value, err = askEveryShard(ctx, c, b, decode)
		ok = err == nil
	}
	b.recycle()
	return value, ok, err
}

// run is runOptional for a result that is never null, or whose zero value means null.
func run[T any](ctx context.Context, c *Client, b *batch, decode func(*reader) T) (T, error) {
	value, _, err := runOptional(ctx, c, b, decode)
	return value, err
}
