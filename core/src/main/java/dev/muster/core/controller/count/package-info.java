/** Running totals, which cost the same for each transition however large the cluster is. */
package dev.muster.core.controller.count;
