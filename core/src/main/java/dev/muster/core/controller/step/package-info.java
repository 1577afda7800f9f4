/** The controller's steps: what they take of their job, their queue and their state machine. */
package dev.muster.core.controller.step;
