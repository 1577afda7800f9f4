/** Chooses nodes for jobs and steps, and lays tasks out on them. Changes nothing itself. */
package dev.muster.core.controller.placement;
