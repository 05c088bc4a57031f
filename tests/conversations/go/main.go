// The program that takes the conversations' steps with the Go client.
package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"log"
	"os"
	"reflect"
	"strconv"
	"strings"
	"time"

	"zedline"
)

var (
	ctx      = context.Background()
	client   *zedline.Client
	listener *zedline.Listener
	watched  *zedline.Transaction
)

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		words := strings.Fields(lines.Text())
		number, err := strconv.Atoi(words[0])
		if err == nil {
			err = json.NewEncoder(os.Stdout).Encode(shown(take(number, words[1:])))
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

func connect(urls []string, config zedline.Config) any {
	if client != nil {
		listener.Close()
		client.Close()
	}
	if strings.HasPrefix(urls[0], "sbes:") {
		authority, err := os.ReadFile(os.Getenv("TLS_CA"))
		if err != nil {
			return err
		}
		config.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
		config.TLS.RootCAs.AppendCertsFromPEM(authority)
	}
	var err error
	if len(urls) == 1 {
		client, err = zedline.Dial(ctx, urls[0], config)
	} else {
		client, err = zedline.DialCluster(ctx, urls, config)
	}
	if err == nil {
		listener = client.Listen()
	}
	return outcome(err)
}

func watch(keys ...string) any {
	var err error
	watched, err = client.Watch(ctx, keys...)
	return outcome(err)
}

func next(timeout time.Duration) any {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	push, err := listener.Next(limited)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil
	} else if err != nil {
		return err
	}
	return []any{reflect.TypeOf(push).Name(), push}
}

// outcome joins a method's results: an error, perhaps after a value and whether there is one.
func outcome(results ...any) any {
	switch {
	case results[len(results)-1] != nil:
		return results[len(results)-1]
	case len(results) == 1:
		return true
	case len(results) == 3 && results[1] == false:
		return nil
	}
	return results[0]
}

func shard(index int) any {
	shards, err := client.Shards(ctx)
	if err != nil {
		return err
	}
	client, shards[index] = shards[index], client
	for _, other := range shards {
		other.Close()
	}
	return int64(len(shards))
}

func later[T any](pending *zedline.Pending[T]) func() any {
	return func() any { return outcome(pending.Result()) }
}

func execute(batch interface{ Exec(context.Context) error }, results ...func() any) any {
	var refusal *zedline.ServerError
	_, isAtomic := batch.(*zedline.Transaction)
	if err := batch.Exec(ctx); err != nil && !errors.As(err, &refusal) || isAtomic && errors.Is(err, zedline.ErrCrossSlot) {
		return err
	}
	var all []any
	for _, result := range results {
		all = append(all, result())
	}
	return all
}

type fields map[string]any

// filled sets some fields of a struct, through Some where a field is an Optional.
func filled[T any](target T, given fields) T {
	for name, value := range given {
		field := reflect.ValueOf(&target).Elem().FieldByName(name)
		field.Set(reflect.ValueOf(assignable(value, field.Interface())))
	}
	return target
}

func assignable(value, field any) any {
	switch field.(type) {
	case zedline.Optional[int]:
		return zedline.Some(int(reflect.ValueOf(value).Convert(reflect.TypeFor[int]()).Int()))
	case zedline.Optional[uint64]:
		return zedline.Some(value.(uint64))
	case zedline.Optional[float64]:
		return zedline.Some(value.(float64))
	case zedline.Optional[string]:
		return zedline.Some(value.(string))
	case zedline.Optional[time.Duration]:
		return zedline.Some(value.(time.Duration))
	case zedline.Optional[zedline.TimeKind]:
		return zedline.Some(value.(zedline.TimeKind))
	case zedline.Optional[zedline.SetCondition]:
		return zedline.Some(value.(zedline.SetCondition))
	}
	return value
}
