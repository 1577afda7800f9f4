/** The binary format that every message is written in. */
package dev.muster.core.shared.wire;
