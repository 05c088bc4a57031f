//! Workloads for any SBE or RESP server.
