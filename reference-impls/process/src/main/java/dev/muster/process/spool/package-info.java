/** What an agent keeps on its node's disk, from which the next agent recovers its tasks. */
package dev.muster.process.spool;
