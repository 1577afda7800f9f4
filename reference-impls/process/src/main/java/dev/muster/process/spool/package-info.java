/** What an agent keeps on its node's disk, so that its successor can carry on. */
package dev.muster.process.spool;
