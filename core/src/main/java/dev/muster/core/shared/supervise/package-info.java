/** Keeps plugin work under a deadline, and captures evidence of what is stuck. */
package dev.muster.core.shared.supervise;
