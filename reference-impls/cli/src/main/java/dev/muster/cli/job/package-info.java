/** How commands read a job from their arguments, and report it. */
package dev.muster.cli.job;
