/** Metrics for a host that uses Micrometer. */
package dev.muster.micrometer;
