/** The record of what happened to each job and node, and the log of all events. */
package dev.muster.core.controller.history;
