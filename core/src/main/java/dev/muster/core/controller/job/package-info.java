/** The controller's jobs: their queue, their state machine and each attempt to run them. */
package dev.muster.core.controller.job;
