//! A client for a cluster, which follows redirects.
