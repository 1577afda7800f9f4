/** Sends orders down a tree of nodes, and merges their reports on the way back up. */
package dev.muster.core.shared.tree;
