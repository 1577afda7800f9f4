/** Containers whose tasks are calls on pooled threads. */
package dev.muster.local.function;
