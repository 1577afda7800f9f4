/** The record of what happened, and the explanations that are drawn from it. */
package dev.muster.core.event;
