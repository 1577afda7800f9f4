/**
 * Specs, views and events, and the {@link dev.muster.api.Scheduler} that takes and gives them.
 *
 * <p>Only Muster implements the interfaces here, except {@link dev.muster.api.ClusterListener}, so
 * they may gain methods. Enums may gain constants anywhere: give a {@code switch} a default, and
 * store names, not ordinals. Collections that are returned must not be modified.
 *
 * <p>A later release may raise a limit, and may reword a reason, a message or any {@code
 * toString()} whose form is not stated.
 */
package dev.muster.api;
