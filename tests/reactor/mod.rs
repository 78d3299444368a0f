//! The reactor, on SQLite and on PostgreSQL.

mod queue;
