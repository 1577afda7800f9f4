/** Ended jobs and steps that have left memory for the store's archive, and how they are read. */
package dev.muster.core.controller.archive;
