/**
 * What a host application may supply: clock, transport, admission, policy, state store, hooks, task
 * setup and power; and {@link dev.muster.api.spi.Plugins}, which finds them by name.
 *
 * <p>Interfaces that a plugin implements gain only default methods. Those that it receives are
 * implemented by Muster and may gain any.
 */
package dev.muster.api.spi;
