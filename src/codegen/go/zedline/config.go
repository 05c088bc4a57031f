package zedline

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"
)

// Config says how to connect. Its zero value suits a server that has no password.
type Config struct {
	// User is who the password belongs to. Empty means the default user.
	User string
	// Password is empty if the server has none.
	Password string
	// Name is the connections' name in CLIENT LIST.
	Name string
	// ReplicaReads lets a replica that is dialed answer reads, which may then be stale.
	ReplicaReads bool
	// TLS is for sbes://. If it is nil, the system's authorities verify the server.
	TLS *tls.Config
	// ConnectTimeout limits connecting and authenticating. Zero means 10 seconds, or 2 with [DialCluster].
	ConnectTimeout time.Duration
	// Timeout is how long the server may stay silent, on top of the time that a request asks to block.
	// Zero means no limit but the context's, or 5 seconds with [DialCluster], which gives up a frozen node.
	Timeout time.Duration
	// FailoverTimeout is how long a call goes on looking for a cluster's primary, and a [Listener] for its
	// server. Zero means 15 seconds.
	FailoverTimeout time.Duration
	// Spin is how long a call spins for its reply before it sleeps. Zero means 100 microseconds.
	// On a socket it spins for no longer than that default, only while it pays, and never with TLS.
	Spin time.Duration
	// MaxConnections limits the calls that are in progress on one server; more wait for their turn.
	// Blocking calls, watched transactions and listeners each have a connection on top. Zero means 64.
	MaxConnections int

	// isForOneShard is whether requests about all keys concern only the shard of the node that gets them.
	isForOneShard bool
}

// Format prints the settings with the password hidden, so that they can be logged.
func (c Config) Format(out fmt.State, verb rune) {
	// This type has no methods, so printing it does not come back here.
	type fields Config
	if c.Password != "" {
		c.Password = "(hidden)"
	}
	fmt.Fprintf(out, fmt.FormatString(out, verb), fields(c))
}

// The defaults of DialCluster.
const (
	clusterTimeout        = 5 * time.Second
	clusterConnectTimeout = 2 * time.Second
)

// complete fills in the defaults, and checks that the settings suit the endpoint.
func (c Config) complete(to endpoint) (Config, error) {
	if min(c.ConnectTimeout, c.Timeout, c.FailoverTimeout, c.Spin) < 0 || c.MaxConnections < 0 {
		return c, fmt.Errorf("%w: a setting is negative", ErrArgument)
	}
	// Whoever configures TLS counts on it, so the password must not leave without it.
	if c.TLS != nil && to.scheme == schemeTCP {
		return c, fmt.Errorf("%w: TLS is asked for, but sbe:// is not encrypted: use sbes://", ErrArgument)
	}
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, 10*time.Second)
	c.FailoverTimeout = cmp.Or(c.FailoverTimeout, 15*time.Second)
	c.Spin = cmp.Or(c.Spin, 100*time.Microsecond)
	c.MaxConnections = cmp.Or(c.MaxConnections, 64)
	return c, nil
}

const (
	schemeTCP  = "sbe://"
	schemeTLS  = "sbes://"
	schemeUnix = "unix:"
	schemeRing = "ring:"
)

// An endpoint is a URL in its two parts. The address is HOST:PORT or a path.
type endpoint struct{ scheme, address string }

func parseURL(url string) (endpoint, error) {
	for _, scheme := range []string{schemeTCP, schemeTLS, schemeUnix, schemeRing} {
		address, found := strings.CutPrefix(url, scheme)
		if found && address != "" && (!strings.HasSuffix(scheme, "//") || isHostAndPort(address)) {
			return endpoint{scheme, address}, nil
		}
	}
	// The URL is not quoted, in case someone put a password in it.
	const forms = "sbe://HOST:PORT, sbes://HOST:PORT, unix:PATH or ring:PATH"
	return endpoint{}, fmt.Errorf("%w: the URL must be %s", ErrArgument, forms)
}

func isHostAndPort(address string) bool {
	host, port, err := net.SplitHostPort(address)
	if err != nil || host == "" || strings.ContainsAny(host, "@/") {
		return false
	}
	_, err = strconv.ParseUint(port, 10, 16)
	return err == nil
}
