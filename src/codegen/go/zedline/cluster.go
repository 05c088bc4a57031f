package zedline

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
)

const slotCount = 16384

const unencrypted = "the password would be sent unencrypted: add an sbe:// URL to allow that, or use TLS"

// hashSlot is the CRC-16 of a key, or of its part within braces, as in Redis Cluster.
func hashSlot(key []byte) uint16 {
	if _, rest, isOpened := bytes.Cut(key, []byte("{")); isOpened {
		if length := bytes.IndexByte(rest, '}'); length > 0 {
			key = rest[:length]
		}
	}
	var crc uint16
	for _, each := range key {
		mixed := crc>>8 ^ uint16(each)
		mixed ^= mixed >> 4
		crc = crc<<8 ^ mixed<<12 ^ mixed<<5 ^ mixed
	}
	return crc % slotCount
}

// A slotMap has each slot's primary, or nil.
type slotMap [slotCount]*pool

// A router knows the servers, and which of them a request goes to.
type router struct {
	config Config
	// staysLocal keeps the client away from the nodes that a cluster names. A local URL does not say whether they
	// use TLS, so it is no permission to send them the password in plain text.
	staysLocal bool
	// first is the server of the first URL. It gets every request until there is a sign of a cluster.
	first     *pool
	isCluster atomic.Bool
	primaries atomic.Pointer[slotMap]
	isStale   atomic.Bool
	isClosed  atomic.Bool
	// homeSlot keeps requests without a key on one shard, as a scan needs: that of the only URL, or else of slot 0.
	homeSlot  atomic.Uint32
	hasOneURL bool
	// refreshing is a lock that can be waited for with a context.
	refreshing chan struct{}

	mutex sync.Mutex
	// nodes is in the order in which they are asked for the map.
	nodes []*pool
}

// node returns the pool for an endpoint, and adds it if it is new.
func (r *router) node(to endpoint) *pool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if place := slices.IndexFunc(r.nodes, func(p *pool) bool { return p.endpoint == to }); place >= 0 {
		return r.nodes[place]
	}
	added := newPool(to, &r.config)
	added.isClosed = r.isClosed.Load()
	r.nodes = append(r.nodes, added)
	return added
}

// nodeAt is for a HOST:PORT that a server has named.
func (r *router) nodeAt(address string) *pool {
	if r.config.TLS != nil {
		return r.node(endpoint{schemeTLS, address})
	}
	return r.node(endpoint{schemeTCP, address})
}

// route selects the batch's next part, and returns the server for it.
func (r *router) route(ctx context.Context, b *batch) (*pool, error) {
	if !r.isCluster.Load() {
		b.selectPart(nil)
		return r.first, nil
	}
	primaries, err := r.currentMap(ctx)
	if primaries == nil {
		return nil, err
	}
	home := primaries[r.homeSlot.Load()]
	primaryOf := func(slot uint16, hasKey bool) *pool {
		if hasKey {
			return primaries[slot]
		}
		return home
	}
	var primary *pool
	if b.isAtomic || b.keepsConnection {
		primary = primaryOf(b.leadingSlot())
		b.selectPart(nil)
	} else {
		primary = primaryOf(b.slot(b.next()))
		b.selectPart(func(c *call) bool { return primaryOf(b.slot(c)) == primary })
	}
	if primary == nil {
		return nil, &ServerError{ErrClusterDown, "no node serves the slot"}
	}
	return primary, nil
}

// currentMap returns nil and the reason if there is no map at all. If no node has a new one, the old one may
// still be right.
func (r *router) currentMap(ctx context.Context) (*slotMap, error) {
	err := r.refresh(ctx)
	return r.primaries.Load(), err
}

// learn takes note of what went wrong with a node, which may be nil.
func (r *router) learn(from *pool, problem error) {
	if r.staysLocal {
		return
	}
	var moved *redirection
	if errors.As(problem, &moved) {
		named, primaries := r.nodeAt(moved.Address), new(slotMap)
		if known := r.primaries.Load(); known != nil {
			*primaries = *known
		}
		primaries[moved.Slot] = named
		r.primaries.Store(primaries)
		r.reorder(named, true)
	} else if from != nil {
		r.reorder(from, false)
	}
	r.isStale.Store(true)
	if moved != nil || errors.Is(problem, ErrClusterDown) {
		r.isCluster.Store(true)
	}
}

// reorder has a node asked for the map first, or else last.
func (r *router) reorder(node *pool, isFirst bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.nodes = slices.DeleteFunc(r.nodes, func(p *pool) bool { return p == node })
	if isFirst {
		r.nodes = slices.Insert(r.nodes, 0, node)
	} else {
		r.nodes = append(r.nodes, node)
	}
}

func (r *router) allNodes() []*pool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.nodes)
}

// refresh replaces a stale map with that of the first node that has one.
func (r *router) refresh(ctx context.Context) (err error) {
	if !r.isStale.Load() {
		return nil
	}
	select {
	case r.refreshing <- struct{}{}:
		defer func() { <-r.refreshing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if !r.isStale.Load() {
		return nil
	}
	for _, node := range r.allNodes() {
		if err = r.takeMap(ctx, node); err == nil || ctx.Err() != nil {
			break
		}
		r.reorder(node, false)
	}
	return err
}

func (r *router) takeMap(ctx context.Context, from *pool) error {
	var b batch
	b.encodeSlotMap()
	if err := from.ask(ctx, &b, min(r.config.ConnectTimeout, clusterConnectTimeout)); err != nil {
		return err
	}
	holders, err := decodeFrame(&b.reader, b.reply, decodeSlotMapReply)
	if err != nil {
		return err
	}
	primaries := new(slotMap)
	for _, holder := range holders {
		if holder.LastSlot >= slotCount || !isHostAndPort(holder.Address) {
			return malformed("the slot map names no node")
		}
		node := r.nodeAt(holder.Address)
		if node == r.first && r.hasOneURL {
			r.homeSlot.Store(uint32(holder.LastSlot))
		}
		for slot := holder.FirstSlot; holder.IsPrimary && slot <= holder.LastSlot; slot++ {
			primaries[slot] = node
		}
	}
	r.primaries.Store(primaries)
	r.isStale.Store(false)
	return nil
}

func (r *router) close() {
	r.isClosed.Store(true)
	for _, node := range r.allNodes() {
		node.close()
	}
}
