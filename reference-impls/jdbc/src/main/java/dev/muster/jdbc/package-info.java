/** Keeps a controller's journal in SQLite or PostgreSQL. */
package dev.muster.jdbc;
