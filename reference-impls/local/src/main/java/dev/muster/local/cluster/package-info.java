/** Keeps a local cluster's agents in step with its nodes, and winds it down. */
package dev.muster.local.cluster;
