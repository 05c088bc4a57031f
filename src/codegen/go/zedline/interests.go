package zedline

import (
	"context"
	"errors"
	"maps"
	"slices"
)

// interests is what a listener has asked for. Each has the connection that its pushes come on, which is nil from
// its loss until its renewal.
type interests struct {
	watches  map[string]watchInterest
	feedKeys []string
	// feedAfter is the feed's position if that was its last push, and otherwise empty.
	feedAfter     string
	feedOn        *connection
	subscriptions map[subscription]struct{}
	subscribedOn  *connection
}

type watchInterest struct {
	take    uint64
	options ZwatchOptions
	on      *connection
}

type subscription struct {
	channel   string
	isPattern bool
}

func newInterests() interests {
	return interests{watches: map[string]watchInterest{}, subscriptions: map[subscription]struct{}{}}
}

func (i *interests) areSubscriptionsLost() bool {
	return len(i.subscriptions) > 0 && i.subscribedOn == nil
}

// lose notes that a connection has closed.
func (i *interests) lose(c *connection) {
	for key, watch := range i.watches {
		if watch.on == c {
			i.watches[key] = watchInterest{watch.take, watch.options, nil}
		}
	}
	if i.feedOn == c {
		i.feedOn = nil
	}
	if i.subscribedOn == c {
		i.subscribedOn = nil
	}
}

func (i *interests) note(push Push) {
	switch push := push.(type) {
	case FeedPositionPush:
		i.feedAfter = push.Position
	case FeedResetPush, FeedChangesPush:
		i.feedAfter = ""
	}
}

// renew asks again for what was lost. Each key goes to its own shard, as a reshard may have parted them.
func (l *Listener) renew(ctx context.Context) (err error) {
	i := &l.interests
	if err = l.renewSubscriptions(ctx); err != nil {
		return err
	}
	for key, watch := range i.watches {
		if watch.on == nil {
			if err = l.watch(ctx, key, watch.take, watch.options); err != nil {
				return err
			}
		}
	}
	if len(i.feedKeys) > 0 && i.feedOn == nil {
		i.feedOn, err = l.request(ctx, func(b *batch) { b.encodeZfeed(i.feedKeys, ZfeedOptions{After: i.feedAfter}) })
	}
	return err
}

func (l *Listener) renewSubscriptions(ctx context.Context) (err error) {
	if !l.interests.areSubscriptionsLost() {
		return nil
	}
	// The connection may yet fail, so messages during the renewal belong to the gap that is about to be reported.
	b := &batch{onPush: func([]byte) error { return nil }}
	for each := range l.interests.subscriptions {
		b.encodeSubscribe([]string{each.channel}, SubscribeOptions{ArePatterns: each.isPattern})
	}
	l.interests.subscribedOn, err = l.open(ctx, b)
	return err
}

func (l *Listener) watch(ctx context.Context, key string, take uint64, options ZwatchOptions) error {
	on, err := l.request(ctx, func(b *batch) { b.encodeZwatch(key, take, options) })
	if err != nil {
		return err
	}
	if earlier := l.interests.watches[key].on; earlier != on {
		l.cancel(ctx, earlier, func(b *batch) { b.encodeZunwatch(key) })
	}
	l.interests.watches[key] = watchInterest{take, options, on}
	return nil
}

// onlyOptions returns the options that a method was given.
func onlyOptions[T any](options []T) (T, error) {
	var checked batch
	chosen := atMostOne(&checked, options)
	return chosen, checked.rejection
}

// Zwatch has the first take entries of a set pushed as a [WatchPush], now and whenever they change.
func (l *Listener) Zwatch(ctx context.Context, key string, take uint64, options ...ZwatchOptions) error {
	chosen, err := onlyOptions(options)
	if err != nil {
		return err
	}
	if err := l.lockUrgently(ctx); err != nil {
		return err
	}
	defer l.unlock()
	return l.watch(ctx, key, take, chosen)
}

// Zunwatch ends the watch of a set, and drops its unread pushes.
func (l *Listener) Zunwatch(ctx context.Context, key string) error {
	if err := l.lockUrgently(ctx); err != nil {
		return err
	}
	defer l.unlock()
	on := l.interests.watches[key].on
	delete(l.interests.watches, key)
	l.cancel(ctx, on, func(b *batch) { b.encodeZunwatch(key) })
	l.dropUnread(func(push Push) bool {
		watch, isWatch := push.(WatchPush)
		return isWatch && watch.Key == key
	})
	return nil
}

// Zfeed has some sets pushed, and then every change to them. It replaces the listener's feed.
func (l *Listener) Zfeed(ctx context.Context, keys []string, options ...ZfeedOptions) error {
	if err := l.lockUrgently(ctx); err != nil {
		return err
	}
	defer l.unlock()
	l.endFeed(ctx)
	on, err := l.request(ctx, func(b *batch) {
		chosen := atMostOne(b, options)
		l.interests.feedAfter = chosen.After
		b.encodeZfeed(keys, chosen)
	})
	if err == nil {
		l.interests.feedKeys, l.interests.feedOn = slices.Clone(keys), on
	}
	return err
}

// Zunfeed ends the feed, and drops its unread pushes.
func (l *Listener) Zunfeed(ctx context.Context) error {
	if err := l.lockUrgently(ctx); err != nil {
		return err
	}
	defer l.unlock()
	l.endFeed(ctx)
	return nil
}

func (l *Listener) endFeed(ctx context.Context) {
	l.cancel(ctx, l.interests.feedOn, (*batch).encodeZunfeed)
	l.interests.feedKeys, l.interests.feedOn = nil, nil
	l.dropUnread(func(push Push) bool {
		switch push.(type) {
		case FeedResetPush, FeedChangesPush, FeedPositionPush:
			return true
		}
		return false
	})
}

// Subscribe has the messages of some channels pushed as a [MessagePush]. It returns the number of the
// listener's subscriptions.
func (l *Listener) Subscribe(ctx context.Context, channels []string, options ...SubscribeOptions) (int, error) {
	chosen, err := onlyOptions(options)
	if err != nil {
		return 0, err
	}
	if err := l.lockUrgently(ctx); err != nil {
		return 0, err
	}
	defer l.unlock()
	encode := func(b *batch) { b.encodeSubscribe(channels, chosen) }
	if len(l.interests.subscriptions) == 0 {
		l.interests.subscribedOn, err = l.request(ctx, encode)
	} else if err = l.addSubscriptions(ctx, encode); errors.Is(err, ErrConnection) {
		err = l.addSubscriptions(ctx, encode)
	}
	if err != nil {
		return 0, err
	}
	for _, channel := range channels {
		l.interests.subscriptions[subscription{channel, chosen.ArePatterns}] = struct{}{}
	}
	return len(l.interests.subscriptions), nil
}

// addSubscriptions keeps them all on one connection, so that a loss leaves one gap.
func (l *Listener) addSubscriptions(ctx context.Context, encode func(*batch)) error {
	if err := l.renewSubscriptions(ctx); err != nil {
		return err
	}
	return l.send(ctx, l.interests.subscribedOn, encode)
}

// Unsubscribe ends some subscriptions, or with no channels all of that kind. It returns the number that are left.
func (l *Listener) Unsubscribe(ctx context.Context, options ...UnsubscribeOptions) (int, error) {
	chosen, err := onlyOptions(options)
	if err != nil {
		return 0, err
	}
	if err := l.lockUrgently(ctx); err != nil {
		return 0, err
	}
	defer l.unlock()
	maps.DeleteFunc(l.interests.subscriptions, func(each subscription, _ struct{}) bool {
		isNamed := len(chosen.Channels) == 0 || slices.Contains(chosen.Channels, each.channel)
		return isNamed && each.isPattern == chosen.ArePatterns
	})
	l.cancel(ctx, l.interests.subscribedOn, func(b *batch) { b.encodeUnsubscribe(chosen) })
	return len(l.interests.subscriptions), nil
}

// cancel tells the server of an interest that has ended. If that fails, closing the connection does as well.
func (l *Listener) cancel(ctx context.Context, on *connection, encode func(*batch)) {
	if on != nil && l.send(ctx, on, encode) != nil {
		l.disconnect(on)
	}
}

func (l *Listener) dropUnread(matches func(Push) bool) {
	l.unread = slices.DeleteFunc(l.unread, func(each arrival) bool {
		if !matches(each.push) {
			return false
		}
		l.unreadBytes -= each.bytes
		return true
	})
}
