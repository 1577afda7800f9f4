/** Makes the controller's state durable: facts, the entries that carry them, and group commit. */
package dev.muster.core.shared.journal;
