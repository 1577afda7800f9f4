/**
 * What a host application may supply: clock, transport, admission, state store, hooks, task setup
 * and power.
 *
 * <p>Interfaces that a plugin implements gain only default methods. Those that it receives are
 * implemented by Muster and may gain any.
 */
package dev.muster.api.spi;
