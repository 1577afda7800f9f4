/** Specs, views and events, and the {@link dev.muster.api.Scheduler} that takes and gives them. */
package dev.muster.api;
