//! Replication, failover and shards.
