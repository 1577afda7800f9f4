/** What follows a fault in Muster's own code: a restart from the store, or the end. */
package dev.muster.core.shared.fault;
