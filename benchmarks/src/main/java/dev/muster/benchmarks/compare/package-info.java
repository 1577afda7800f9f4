/** Whole-system runs of Muster beside its peers. Each checks that the work was really done. */
package dev.muster.benchmarks.compare;
