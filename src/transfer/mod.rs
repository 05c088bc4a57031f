//! RDB and CSV files.
