/** What both machines run on: a serial loop, its timers, and calls that must stay off it. */
package dev.muster.core.shared.loop;
