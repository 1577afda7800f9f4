/** The scheduler's interface over a transport: both ends of a client's session. */
package dev.muster.core.shared.session;
